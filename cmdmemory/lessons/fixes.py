"""What made a failing command work: a change to the command, or a step before it.

Much else happens between a failure and a success. A fix is sure if the error points to it, or if nothing else
can explain the success. Any other is only a suspect, until it comes before the same success again.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import PurePosixPath

from cmdmemory.kinds import Kind
from cmdmemory.lessons.actions import Action, Command, purpose_of, toolchains_of
from cmdmemory.lessons.changes import COSMETIC, GAP, Change, changes_between, is_quotable
from cmdmemory.lessons.failures import Failure, holds
from cmdmemory.lessons.harm import BRANCH, is_harmless
from cmdmemory.limits import LONGEST_LEARNED_FIX
from config.shell import program

_PASSES_BY_ITSELF = {Kind.NETWORK, Kind.LOCK, Kind.PORT}
_MISSING = {Kind.TOOL, Kind.MODULE, Kind.VERSION}
# The kinds of cause that a step of each purpose can cure.
_CURES = {
    "install": _MISSING | {Kind.PATH},
    "build": {Kind.MODULE, Kind.PATH, Kind.PLACE},
    "prepare": _MISSING | {Kind.PATH, Kind.PLACE, Kind.MIGRATION},
    "start": {Kind.SERVICE},
    "choose": _MISSING | {Kind.VARIABLE, Kind.LOGIN},
}
# A command that passes by doing less has fixed nothing.
_DOES_LESS = re.compile(
    r"-D\S*[sS]kip\S*|--(?:dry-run|co|collect-only|(?:list|ignore|deselect|skip|exclude|filter|grep)\S*"
    r"|test\w*Pattern\S*|passWithNoTests|if-present|lf|no-run|exit-zero|max-warnings\S*|no-cov|noEmit)"
)
_CHECKS_LESS = re.compile(r"-[kmtaApw]|-run\S*|-short|-Dtest\S*|--(?:tests?|lib|bin|only|project)(?:=.*)?")


@dataclass(frozen=True)
class Fix:
    failed: str  # the part of the command line that it mends
    command: str
    is_step: bool = False  # run it first, rather than instead
    is_sure: bool = True


@dataclass(frozen=True)
class Ran:
    command: Command
    output: str = ""


@dataclass(frozen=True)
class Episode:
    """From a failure to a success that may have mended it."""

    failure: Failure
    between: Sequence[Ran]  # what ran meanwhile, and did not fail
    worked: Ran
    edited: Sequence[str] = ()  # the names of the files that tools edited meanwhile
    together: bool = True  # the failure and the success are in one conversation
    masked: bool = False  # a pipe hid the exit status, so all that is known is that the error is gone

    @property
    def actions_between(self) -> list[Action]:
        return [action for ran in self.between for action in ran.command.actions]

    @property
    def edits(self) -> list[str]:
        """The files that tools or commands edited. An edit is the likeliest fix of all."""
        is_finding = self.failure.cause.kind is Kind.CODE or self.failure.is_ordinary
        editing = [one for one in self.actions_between if one.edits or (one.rewrites and is_finding)]
        return [*self.edited, *(program(action.step.argv[-1:]) for action in editing)]

    @property
    def has_rival(self) -> bool:
        """Something unseen, or something that cannot be advised, may have been the fix."""
        acts = [ran.command for ran in self.between if not ran.command.only_looks_or_checks]
        did_harm = not all(is_harmless(act, failed=self.failure.command, is_step=True) for act in acts)
        return bool(self.edits) or did_harm or self.masked or not self.together

    @property
    def came_next(self) -> bool:
        return not self.has_rival and all(ran.command.only_looks_or_checks for ran in self.between)


def find_fixes(episode: Episode) -> list[Fix]:
    """The likeliest fix first, and the suspects last."""
    failure = episode.failure
    before, after = failure.culprit, counterpart(failure, episode.worked.command)
    if not (before and after and failure.can_have_fix):
        return []
    change, steps = _find_change(episode, before, after), _find_steps(episode, before, after)
    # Flags that were added to the command may be chance, where a step suits the cause.
    is_appended = change and change.command.startswith(change.failed)
    fixes = []
    for fix in filter(None, [*steps, change] if is_appended else [change, *steps]):
        command, failed = (replace(failure.command, text=text) for text in (fix.command, fix.failed))
        if len(fix.command.encode()) <= LONGEST_LEARNED_FIX and is_harmless(
            command, failed=failed, is_step=fix.is_step
        ):
            words = [BRANCH if word and word == failure.branch else word for word in fix.command.split(" ")]
            fixes.append(replace(fix, command=" ".join(words)))
    return sorted(fixes, key=lambda fix: not fix.is_sure)


def counterpart(failure: Failure, worked: Command) -> Action | None:
    """The step of a later command that may be another try at the failed one."""
    before = failure.culprit
    if before is None:
        return None
    if before.step.is_piped:
        place = failure.command.actions.index(before)
        inputs = [[action.core for action in one.actions[:place]] for one in (failure.command, worked)]
        return worked.actions[place] if inputs[0] == inputs[1] and len(worked.actions) > place else None

    def likeness(action: Action) -> int:
        shared_words = len(set(before.core) & set(action.core))
        return shared_words + 2 * (action.program == before.program) + before.has_purpose_of(action)

    steps = [one for one in worked.actions if not (one.sets_shell or one.step.is_piped)]
    tries = [one for one in steps if likeness(one) and (before.looks or not one.looks)]
    return max(tries, key=likeness, default=None)


def _essentials(words: list[str]) -> list[str]:
    return [word.removeprefix("./") for word in " ".join(words).split() if not COSMETIC.fullmatch(word)]


# A change to the command


def _find_change(episode: Episode, before: Action, after: Action) -> Fix | None:
    failure = episode.failure
    # Windows PowerShell has no `&&`, whatever stands on either side of it.
    if failure.blames("&&") and "&&" not in episode.worked.command.text and after.step.joiner == ";":
        return Fix(f"{GAP} && {GAP}", f"{GAP} ; {GAP}")
    whole = Fix(failure.command.quote(before), episode.worked.command.quote(after))
    changes = changes_between(whole.failed, whole.command)
    changes = tuple(change for change in changes if change.is_blamed_by(failure) or not change.is_cosmetic)
    added = " ".join(change.new for change in changes).split()
    # A `cd` that failed with its command has taken effect all the same.
    stayed_there = whole.failed.startswith("cd ") and whole.command == after.step.source
    if not changes or stayed_there or any(map(_DOES_LESS.fullmatch, added)):
        return None
    if _only_starts_otherwise(before, after):
        is_blamed = failure.cause.kind in {Kind.TOOL, Kind.USAGE}
        is_chance = (
            episode.edits or episode.masked or (failure.is_ordinary and before.git_verb and not before.looks)
        )
        if is_chance and not is_blamed:
            return None
        return whole if is_quotable(whole.command) else Fix(*changes[0].around(whole.failed))
    if changes[0].place and not any(change.old for change in changes):
        return whole if _is_needed_addition(episode, before, added) else None
    if before.program != after.program:
        return whole if _stands_in(episode, before, after) else None
    return _find_correction(episode, before, after, whole, changes)


def _only_starts_otherwise(before: Action, after: Action) -> bool:
    """The same work, with another wrapper, variable, folder or spelling of the program."""
    inner, outer = sorted((_essentials(action.step.argv) for action in (before, after)), key=len)
    wrapper = outer[: len(outer) - len(inner)]
    # `pip install pytest` also ends in `pytest`, but does not run it.
    runs_it = len(inner) > 1 or bool({"run", "exec", "env", "-c", "-lc"} & set(wrapper))
    return _essentials(before.core) == _essentials(after.core) or (outer[len(wrapper) :] == inner and runs_it)


def _stands_in(episode: Episode, before: Action, after: Action) -> bool:
    """Another program does the same work: the project's own task, or a tool for one that is not there."""
    kind = episode.failure.cause.kind
    if before.step.is_piped:
        return kind in {Kind.TOOL, Kind.USAGE}
    if episode.has_rival or after.is_file_work or before.is_foreign_to(after):
        return False
    operands = {word for word in before.core[1:] if not (word.startswith("-") or purpose_of(word))}
    takes_the_same = operands and operands <= set(after.core) and before.purpose == after.purpose
    is_whole_task = after.is_own_task and len(after.verbs) == 2  # `make test-unit` is not all of `pytest`
    return bool(kind is Kind.TOOL and takes_the_same) or (is_whole_task and before.has_purpose_of(after))


def _is_needed_addition(episode: Episode, before: Action, added: list[str]) -> bool:
    """The same command with more words, which the error asks for or which alone explain the success."""
    failure = episode.failure
    is_finding = before.purpose == "lint" and failure.cause.kind is Kind.CODE
    if is_finding or (before.checks and any(map(_CHECKS_LESS.fullmatch, added))):
        return False
    flags = [word.partition("=")[0] for word in added if word[0] in "-+" or "=" in word]
    if any(holds(failure.error, flag) for flag in flags):
        return True
    if episode.has_rival or failure.cause.kind is Kind.NETWORK:
        return False
    if flags and added[0].startswith(flags[0]):
        return before.looks or not failure.is_ordinary
    return failure.asks_for_more or (not before.checks and all(holds(failure.error, word) for word in added))


def _find_correction(
    episode: Episode, before: Action, after: Action, whole: Fix, changes: Sequence[Change]
) -> Fix | None:
    """A word was taken out or replaced. Most often that is other work, unless the error blames the word."""
    failure, kind = episode.failure, episode.failure.cause.kind
    blamed = [change for change in changes if change.is_blamed_by(failure)]
    change = (blamed or changes)[0]
    is_the_only = all(other is change or not other.old for other in changes)
    is_same_task = change.is_value or before.leading[:2] == after.leading[:2] or before.has_purpose_of(after)
    was_tried = any(action.leading[:3] == after.leading[:3] for action in episode.actions_between)
    if before.purpose and not before.has_purpose_of(after):
        return None
    if not (is_same_task or (kind in {Kind.USAGE, Kind.SCRIPT} and episode.came_next)):
        return None
    if kind is Kind.PORT and change.new.isdigit():
        return whole if is_the_only else None
    if change.new == str(PurePosixPath(change.old).parent) and not before.looks:  # a file, then its folder
        return whole if is_the_only and episode.came_next else None
    is_another_file = kind is Kind.PATH and program([change.old]) != program([change.new])
    if (
        kind is Kind.CODE
        or is_another_file
        or any(map(str.isdigit, change.old.split()))
        or (was_tried and not change.is_value)
    ):
        return None
    is_whole = is_quotable(whole.command) and (is_the_only or kind is Kind.USAGE)
    fix = whole if is_whole else Fix(*change.around(whole.failed))
    is_rejected = failure.rejects_a_name or holds(failure.complaint, change.new)
    if not blamed:
        return replace(fix, is_sure=False) if is_the_only and change.is_value and is_rejected else None
    # Another branch, file or container may be a correction, or just the next thing to do.
    is_next_thing = not change.new or (before.git_verb and failure.is_ordinary) or not episode.came_next
    is_correction = change.is_value or change.old.startswith("-") or before.purpose or not is_next_thing
    return replace(fix, is_sure=bool(is_rejected and is_correction and (is_the_only or is_whole)))


# A step before the command


class Evidence(IntEnum):
    """What speaks for a step, weakest first."""

    NONE = 0
    ALONE = 1  # nothing else was done
    SUITS = 2  # its verb suits the kind of cause
    NAMED = 3  # the error names what it acts on
    PROPOSED = 4  # the error itself proposes it


def _find_steps(episode: Episode, before: Action, after: Action) -> list[Fix]:
    failure = episode.failure
    is_rerun = _essentials(before.core) == _essentials(after.core)
    if episode.masked or not (is_rerun or (before.program == after.program and before.has_purpose_of(after))):
        return []
    steps, fixes = _steps_taken(episode, after), []
    evidence = [_evidence_for(step, failure, before, is_alone=len(steps) == 1) for step in steps]
    needed = _evidence_needed(episode, before, is_rerun=is_rerun)
    if steps and max(evidence) >= needed:
        # The last of the likeliest. If that one is harmful, the runner-up was only a detour.
        best = max(range(len(steps)), key=lambda place: (evidence[place], place))
        chain = [step.command.text for step in steps[:best] if _leads_to(step.command, steps[best].command)]
        text = failure.command.join([*chain[-2:], steps[best].command.text])
        fixes.append(Fix(failure.command.quote(before), text, is_step=True))
    if needed is Evidence.ALONE:
        suspects = [step.command.text for step in reversed(steps)]
        fixes += [Fix(failure.command.quote(before), one, is_step=True, is_sure=False) for one in suspects]
    return fixes


def _steps_taken(episode: Episode, after: Action) -> list[Ran]:
    """Whatever may have prepared for the success, with what its own line did first at the end."""
    failure, worked = episode.failure, episode.worked.command
    known = {action.step.source for action in failure.command.actions}
    own = [action for action in worked.actions[: worked.actions.index(after)] if not action.sets_shell]

    def may_prepare(action: Action) -> bool:
        if action.git_verb and not action.purpose:
            return failure.proposes(action)
        is_idle = action.looks or action.checks or action.edits or not action.step.words
        return not is_idle and action.step.source not in known

    steps = []
    for actions, output in [*((ran.command.actions, ran.output) for ran in episode.between), (own, "")]:
        if kept := [action.step.source for action in actions if may_prepare(action)]:
            steps.append(Ran(replace(worked, text=worked.join(kept)), output))
    return steps


def _evidence_needed(episode: Episode, before: Action, *, is_rerun: bool) -> Evidence:
    failure = episode.failure
    is_vague = failure.cause.kind in {Kind.CODE, Kind.OTHER}
    if episode.edits and (is_vague or any(holds(failure.error, name) for name in episode.edits)):
        return Evidence.PROPOSED
    if failure.cause.kind in _PASSES_BY_ITSELF or (is_vague and failure.is_ordinary and before.git_verb):
        return Evidence.PROPOSED
    return Evidence.ALONE if is_rerun and not (episode.has_rival or failure.is_ordinary) else Evidence.SUITS


def _evidence_for(step: Ran, failure: Failure, before: Action, *, is_alone: bool) -> Evidence:
    action, cause = step.command.main or step.command.actions[-1], failure.cause
    if failure.proposes(action):
        return Evidence.PROPOSED
    if before.is_foreign_to(action, toolchains_of(cause.subject, *cause.signature.lower().split()[1:2])):
        return Evidence.NONE
    if _is_named(action, failure, before):
        return Evidence.NAMED
    prints_it = any(len(noun) > 7 for noun in _nouns(step.output) & _nouns(failure.complaint))
    if action.purpose and (cause.kind in _CURES[action.purpose] or prints_it):
        return Evidence.SUITS
    is_related = (
        action.program == before.program or before.toolchains & action.toolchains or action.sets_shell
    )
    may_prepare = (is_related and (action.purpose or cause.kind in _MISSING)) or (
        action.is_own_task and not before.git_verb
    )
    return Evidence.ALONE if is_alone and may_prepare else Evidence.NONE


def _is_named(action: Action, failure: Failure, before: Action) -> bool:
    """Does the step act on what the error is about?"""
    files = {program([word]) for word in action.core[1:] if not word.startswith("-")}
    if "/" in before.step.argv[0] and program(before.step.argv) in files:
        return action.program != "chmod" or failure.cause.kind is Kind.PERMISSION
    if action.is_file_work:
        return any(holds(failure.complaint, name) for name in files)
    subject = failure.cause.subject.casefold().replace("_", "-").partition(".")[0]
    is_subject = len(subject) > 2 and subject in action.step.source.casefold().replace("_", "-")
    nouns = _nouns(action.step.source) - {program(action.step.argv), before.program}
    return bool(action.purpose) and (is_subject or bool(nouns & _nouns(failure.complaint)))


def _nouns(text: str) -> set[str]:
    """Words and version numbers, without the verbs that any tool has."""
    words = re.findall(r"[a-z_]{3,}|\d+(?:\.\d+)+", text.lower())
    return {word for word in words if word != "run" and purpose_of(word) in {"", "lint"}}


def _leads_to(step: Command, later: Command) -> bool:
    """It sets the shell up for the later step, or makes something that the later step uses."""
    action = step.actions[-1]
    makes = action.purpose == "prepare" or action.program in {"mkdir", "cp"}
    is_used = makes and len(action.core) > 1 and holds(later.text, action.core[-1])
    return step != later and (is_used or (action.sets_shell and action.program not in {"cd", "export"}))
