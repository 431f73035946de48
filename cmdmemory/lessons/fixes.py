"""What made a failing command work: a change to the command, or a step before it.

Much else happens between a failure and a success, so each candidate is weighed by evidence: what the error
names, what else changed, and what came before the same success last time. Without enough, there is no fix.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

from cmdmemory.lessons.actions import CHECKING, Action, actions_of, is_dangerous, main_action, toolchains_of
from cmdmemory.lessons.causes import Cause, Kind
from cmdmemory.lessons.output import plain_lines, state_failure
from cmdmemory.limits import LONGEST_FIX
from cmdmemory.shell import program

ENOUGH, STRONG = 4, 7  # points of evidence
MAX_STEPS = 3
BRANCH = "<branch>"

# The kinds of cause that a step of each purpose can cure.
_MISSING = {Kind.TOOL, Kind.MODULE, Kind.VERSION}
_CURES = {
    "install": _MISSING | {Kind.PATH, Kind.PACKAGE},
    "build": {Kind.MODULE, Kind.PATH, Kind.SCRIPT, Kind.PLACE, Kind.TOOL},
    "prepare": _MISSING | {Kind.PATH, Kind.PLACE, Kind.MIGRATION, Kind.VARIABLE},
    "migrate": {Kind.MIGRATION},
    "start": {Kind.SERVICE, Kind.NETWORK},
    "choose": _MISSING | {Kind.VARIABLE, Kind.LOGIN},
}
_PASSING = {Kind.NETWORK, Kind.LOCK, Kind.PORT}  # these often go away by themselves
_WORTH_A_LOOK = {Kind.TOOL, Kind.LOGIN, Kind.SERVICE, Kind.USAGE, Kind.VERSION, Kind.VARIABLE}
_NOTHING_TO_DO = re.compile(
    r"(?i)\bnothing (?:to|added)|no changes|already (?:exists|on|runn)|file exists|up.to.date"
    r"|no \w+ in progress"
    r"|no (?:stash|tests|process)|无文件要提交|尚未加入提交|已存在|已经存在"
)
_A_STATE = re.compile(r"(?i)no such (?!option|command)|not running|\bconflict\b|\bno [\w ]{1,30} found")
_LACKS = re.compile(
    r"(?i)\bmissing|not (?:found|exist|installed|available|in |set|defined)|n't exist|no such|has no"
    r"|\bno [\w ]{1,30} (?:found|specified)|unresolved|undefined|unknown|required|needed|did not match"
    r"|(?:cannot|can't|could ?n.t|unable to|failed to) (?:be )?(?:find|found|resolve|locate|load|open|read)"
    r"|out of date|找不到|不存在"
)
_ASKS = re.compile(
    r"(?i)specify|\brequired|must (?:provide|give)|usage:|missing (?:argument|operand)|needs? an?\b"
)
_DID_NOTHING = re.compile(r"(?i)already (?:up.to.date|satisfied|installed)|^up to date|nothing to|^audited")
_DID_SOMETHING = re.compile(r"(?i)successfully|\badded|^installed|creat|start")
_SETTINGS_FILE = re.compile(
    r"(?i)\.(?:json|toml|ya?ml|ini|cfg|xml|env|gradle|kts|mod|properties)\b|conf|file$|rc$|__init__"
)
_COSMETIC = re.compile(
    r"-[qvsx]+|--|-r[a-zA-Z]|-X|--(?:quiet|verbos\S*|silent|(?:no-)?(?:colou?r|progress|header)\S*|tb\S*"
    r"|reporter\S*"
    r"|stacktrace|info|debug|nocapture|log-?level\S*|durations\S*|maxfail\S*|bail)"
    r"|(?:\w*(?:DEBUG|BACKTRACE|_LOG|COLOR|VERBOSE)\w*)=\S*|time|nice|timeout|\d{1,3}[smh]?"
)
# A command that passes by doing less, or by rewriting what it checks, has fixed nothing.
_DOES_LESS = re.compile(
    r"-D\S*[sS]kip\S*|--(?:help|version|dry-run|co|collect-only|list\w*|ignore\S*|deselect\S*|skip\S*"
    r"|exclude\S*"
    r"|filter\S*|grep\S*|test\w*Pattern\S*|passWithNoTests|if-present|lf|no-run|fix|write|update-?[sS]nap\S*"
    r"|exit-zero|max-warnings\S*|no-cov|noEmit)"
)
_CHECKS_LESS = re.compile(r"-[kmtuaA]|-run\S*|-short|-Dtest\S*|--(?:tests?|lib|bin|only)(?:=.*)?")
_BRANCH_NAMED = re.compile(
    r"(?:current branch|当前分支|--set-upstream-to=\S+) (\w[\w./+-]*)(?= has| 没有|$)", re.MULTILINE
)
_COMMON_WORDS = frozenset(
    """the and for not but with from that this was are has have does did can cannot could you your any all use
    run try error errors fatal failed fail failure file files directory such found find missing command line
    name named module package project test tests src app lib bin usr home work dev new true false""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Ran:
    """A command that ran, with the names of the files that were edited before the next one."""

    command: str
    output: str = ""
    failure: str = ""  # the signature, if it failed
    edited: Sequence[str] = ()


@dataclass(frozen=True)
class Fix:
    command: str
    is_step: bool  # run it first, rather than instead
    evidence: int


class _Kin(Enum):
    """How the command that worked stands to the one that failed."""

    SAME = auto()
    PART = auto()  # the same tool, doing less or something else
    TUNED = auto()  # other flags or variables, which the error did not ask for
    CHANGED = auto()  # a wrapper, another program, or the arguments that the error asked for


def is_ordinary(command: str, cause: Cause) -> bool:
    """Looking around, or meeting an ordinary state of things. It is no lesson unless it gets a fix."""
    action = main_action(command)
    if action is None:
        return False
    if action.looks or action.program == "cd" or cause.kind not in {Kind.OTHER, Kind.PATH, Kind.PLACE}:
        return action.looks or action.program == "cd"
    is_local_git = action.program == "git" and not {"push", "pull", "fetch", "clone"} & set(action.leading)
    is_state = cause.kind is Kind.OTHER and not action.purpose and _A_STATE.search(cause.signature)
    return is_local_git or bool(is_state) or not _can_have_fix(action, cause)


def _can_have_fix(action: Action, cause: Cause) -> bool:
    if action.probes or action.program == "cd":
        return False
    if action.looks:
        return cause.kind in _WORTH_A_LOOK
    if action.is_file_work:
        return cause.kind not in {Kind.OTHER, Kind.PATH}
    return not (
        cause.kind is Kind.OTHER and action.purpose not in _CURES and _NOTHING_TO_DO.search(cause.signature)
    )


def could_be_related(failed: str, worked: str) -> bool:
    """Cheap, and spares reading what happened in between."""
    before, after = main_action(failed), main_action(worked)
    if not (before and after) or (after.looks and not before.looks):
        return failed == worked
    is_alike = before.program in worked or before.program == after.program or _same_purpose(before, after)
    return is_alike or after.is_own_task


@dataclass
class Episode:
    """From a failure to a success that may have mended it."""

    failed: Ran
    cause: Cause
    between: Sequence[Ran]
    worked: Ran
    seen_before: Collection[str] = ()  # the steps that preceded this success on other occasions
    together: bool = True  # the failure and the success are in one conversation

    def find_fix(self) -> Fix | None:
        before, after = main_action(self.failed.command), main_action(self.worked.command)
        if before and not _can_have_fix(before, self.cause):
            return None
        kin = (
            _Kin.SAME
            if self.failed.command == self.worked.command
            else before and after and self._kin(before, after)
        )
        if not kin or (
            kin is not _Kin.SAME and is_dangerous(self.worked.command, beside=self.failed.command)
        ):
            return None
        fix = self._best_steps(ENOUGH + 2 * (kin in {_Kin.PART, _Kin.TUNED}), verified=kin is _Kin.SAME)
        if after and (kin is _Kin.CHANGED or (kin is _Kin.TUNED and not fix)):
            fix = self._replacement(after, kin, fix) or fix
        if fix is None or len(fix.command) > LONGEST_FIX:
            return None
        command = fix.command
        if (branch := branch_in(self.failed.output)) and branch not in self.failed.command.split():
            command = re.sub(rf"(?<![\w.-]){re.escape(branch)}(?!\S)", BRANCH, command)
        return Fix(command, fix.is_step, fix.evidence)

    def suspects(self) -> list[str]:
        """The steps that may have helped, if nothing likelier did."""
        has_rival = self._edits(self._story) or any(self._is_dangerous(ran) for ran in self._steps)
        return [] if has_rival or self._mends_itself else [ran.command for ran in self._steps]

    # What the error says

    @cached_property
    def _error(self) -> str:
        """Less the notices that tools print whatever happens."""
        return "\n".join(
            line for line in plain_lines(self.failed.output) if "notice" not in line[:12].lower()
        )

    @cached_property
    def _complaint(self) -> str:
        lines = self._error.splitlines()
        return "\n".join(
            [self.cause.signature, *state_failure(lines).lines, *lines[-8:][: 8 * (len(lines) <= 8)]]
        )

    @cached_property
    def _lacks(self) -> bool:
        return bool(_LACKS.search(self._complaint)) and not re.search("(?i)assert", self._complaint)

    @property
    def _mends_itself(self) -> bool:
        """Or an edit that no hook saw does."""
        return self.cause.kind in _PASSING or (self.cause.kind is Kind.CODE and not self._lacks)

    def _names(self, word: str) -> bool:
        return _holds(self._error, word.partition("=")[0] if word.startswith("-") else word)

    # What happened in between

    @cached_property
    def _story(self) -> list[Ran]:
        """The failure, and what followed until its command ran into something else."""
        story = [self.failed]
        for ran in self.between:
            if ran.failure and ran.command == self.failed.command:
                if SequenceMatcher(None, ran.failure, self.cause.signature).ratio() < 0.9 and len(story) > 1:
                    break
                story = []
            story.append(ran)
        return story

    @cached_property
    def _steps(self) -> list[Ran]:
        """Whatever worked and may have changed something, the success's own preparation last."""
        after, known = (
            main_action(self.worked.command),
            {one.source for one in actions_of(self.failed.command)},
        )
        actions = actions_of(self.worked.command)
        preparation = [
            one for one in actions[: actions.index(after) if after else 0] if one.source not in known
        ]
        steps = [
            (actions_of(ran.command), ran)
            for ran in self._story
            if not ran.failure and ran is not self.failed
        ]
        steps.append((tuple(one for one in preparation if not one.sets_shell), self.worked))
        return [
            Ran(" && ".join(one.source for one in kept), ran.output)
            for some, ran in steps
            if (kept := [one for one in some if one.destroys or self._may_prepare(one)])
        ]

    def _may_prepare(self, action: Action) -> bool:
        is_rerun = action.source == self.failed.command
        is_check = action.purpose in CHECKING and not (action.purpose == "format" and self._quotes(action))
        return not (action.looks or action.edits or action.step.is_piped or is_check or is_rerun)

    def _edits(self, story: Sequence[Ran]) -> list[str]:
        """The files that were edited, documents aside."""
        names = [name for ran in story for name in ran.edited]
        for ran in story[1:]:
            names += [ran.command[:100]] if not actions_of(ran.command) else []
            names += [program(one.step.argv[-1:]) for one in actions_of(ran.command) if one.edits]
        return [name for name in names if not name.endswith((".md", ".rst"))]

    def _doubt(self, edits: Sequence[str]) -> int:
        """How likely it is that one of these edits was the fix."""
        if any(self._names(name) or name.partition(".")[0] == self.cause.subject for name in edits):
            return 4
        if edits and self.cause.kind in {Kind.CODE, Kind.OTHER}:
            return 3 if self.cause.kind is Kind.CODE else 2
        return 2 if any(map(_SETTINGS_FILE.search, edits)) else 0

    def _is_dangerous(self, ran: Ran) -> bool:
        is_push = any(one.leading[:2] == ["git", "push"] for one in actions_of(ran.command))
        return is_push or is_dangerous(ran.command, beside=self.failed.command)

    # A step before the command

    def _best_steps(self, needed: int, *, verified: bool) -> Fix | None:
        weighed = [(self._weigh(place), place) for place in range(len(self._steps))]
        if not weighed:
            return None
        # A dangerous step is weighed like any other: if it was the fix, the runner-up was a detour.
        (evidence, _), place = max(weighed)
        if evidence < needed or self._is_dangerous(self._steps[place]):
            return None
        chain = [self._steps[place].command]
        for earlier in reversed(self._steps[:place]):
            if _leads_to(earlier.command, chain) and not self._is_dangerous(earlier):
                chain.insert(0, earlier.command)
        return Fix(" && ".join(chain[-MAX_STEPS:]), is_step=True, evidence=evidence + ENOUGH * verified)

    def _weigh(self, place: int) -> tuple[int, int]:
        """The step's evidence, and the part of it that does not depend on what else ran."""
        ran = self._steps[place]
        actions = actions_of(ran.command)
        own = max(
            self._fits(action, ran.output)
            for action in [one for one in actions if one.program != "cd"] or actions
        )
        own += 2 * (ran.command in self.seen_before) + 2 * (ran.command in self.worked.command)
        own -= 3 * bool(_DID_NOTHING.search(ran.output) and not _DID_SOMETHING.search(ran.output))
        own -= 2 * self._mends_itself
        start = max(
            (n for n, one in enumerate(self._story) if actions[-1].source in one.command),
            default=len(self._story),
        )
        later = self._edits([Ran(""), *self._story[start:]])
        own -= max(self._doubt(later), self._doubt(self._edits(self._story)) // 2)
        is_last = place == len(self._steps) - 1 and not later
        is_alone = len(self._steps) == 1 and not self._edits(self._story)
        return own + is_last + is_alone * (1 + (self._lacks and (own > 1 or actions[-1].is_own_task))), own

    def _fits(self, action: Action, output: str) -> int:
        """How well the step answers this error."""
        before, kind = main_action(self.failed.command), self.cause.kind
        named = max(self._quotes(action), self._mentions(action, output))
        if action.program == "cd":
            return 2 * (kind in {Kind.PATH, Kind.PLACE, Kind.SCRIPT}) - 1
        if action.is_file_work:
            return named + 1 if named > 1 else -ENOUGH
        ours = toolchains_of(self.cause.subject, *self.cause.signature.lower().split()[1:2])
        ours |= before.toolchains if before else set()
        same_tool = bool(ours & action.toolchains) or (
            before is not None and before.program == action.program
        )
        if ours and action.toolchains and not same_tool:
            return named - 3
        if action.program == "git" and not (action.purpose or same_tool):
            return named - 2
        takes_names = action.purpose == "install" and _installs_by_name(action)
        if kind in _CURES.get(action.purpose, ()):
            suits = 2 + (action.purpose == "install" and kind in _MISSING and not takes_names)
        else:
            suits = action.purpose in _CURES and kind in {Kind.OTHER, Kind.CODE} and not takes_names
        return named + suits + (same_tool or action.is_own_task or action.purpose == "start")

    def _quotes(self, action: Action) -> int:
        """Did the error itself propose the step?"""
        words = [word for word in action.step.argv if not word.startswith("-")]
        words = [program(words), *words[1:]]
        text = " ".join(self._error.split())
        if any(
            len(words) >= n
            and _holds(text, " ".join(words[:n]))
            and not _holds(self.failed.command, " ".join(words[:n]))
            for n in {max(len(words), 2), 3}
        ):
            return 4
        start = " ".join(action.leading[:2])
        return 2 * (
            len(action.leading) > 1 and _holds(text, start) and not _holds(self.failed.command, start)
        )

    def _mentions(self, action: Action, output: str) -> int:
        """Does the step, or what it printed, name what the error is about?"""
        subject = self.cause.subject.casefold().partition(".")[0].replace("_", "-")
        arguments = " ".join([*(word.text for word in action.step.environment), *action.core[1:]])
        if len(subject) > 1 and subject in arguments.casefold().replace("_", "-"):
            return 3
        wanted = _words(self._complaint) - _words(
            " ".join(before.leading[:2]) if (before := main_action(self.failed.command)) else ""
        )
        files = [
            program([word]) for word in action.core[1:] if not word.startswith(("-", "+")) and len(word) > 2
        ]
        if wanted & _words(f"{action.program} {arguments}") or (
            action.is_file_work and any(map(self._names, files))
        ):
            return 2
        if len(subject) > 1 and subject in output.casefold().replace("_", "-"):
            return 2
        return int(any(len(word) > 3 for word in wanted & _words(output)))

    # A change to the command

    def _kin(self, before: Action, after: Action) -> _Kin | None:
        if after.looks and not before.looks:
            return None
        if before.program != after.program:
            return _Kin.CHANGED if self._stands_in(before, after) else None
        kin = self._kin_by_arguments(before, after)
        if kin not in {_Kin.SAME, _Kin.TUNED}:
            return kin
        old, new = _setting(self.failed.command, before), _setting(self.worked.command, after)
        added = [word for word in new if word not in old]
        if added and all("=" in word and not self._names(word.partition("=")[0]) for word in added):
            return _Kin.TUNED
        return _Kin.CHANGED if added or (set(old) - set(new) and "cd" not in old) else kin

    def _kin_by_arguments(self, before: Action, after: Action) -> _Kin | None:
        old, new = before.core[1:], after.core[1:]
        added, dropped = (
            [w for w in one if w not in other and not _COSMETIC.fullmatch(w)]
            for one, other in ((new, old), (old, new))
        )
        lost = [word for word in _operands(before) if word not in new]
        gained = [word for word in _operands(after) if word not in old]
        is_check = before.purpose in CHECKING
        if not _same_purpose(before, after) and not (lost and gained and _is_respelling(lost[0], gained[0])):
            return None
        if any(map(_DOES_LESS.fullmatch, added)) or (is_check and any(map(_CHECKS_LESS.fullmatch, added))):
            return _Kin.PART
        if before.program == "gradle" and "-x" in new:
            return _Kin.PART
        if self.cause.kind is Kind.PORT and any(re.search(r"\d{4}", word) for word in added):
            return _Kin.CHANGED
        if lost and gained:
            return _Kin.CHANGED if self._swaps(before, lost, gained) else _Kin.PART if is_check else None
        if gained:
            is_asked = _ASKS.search(self._complaint) or (not is_check and all(map(self._names, gained)))
            return _Kin.CHANGED if is_asked else _Kin.PART if is_check else None
        if lost:
            return _Kin.SAME if is_check else None
        return self._kin_by_flags(added, dropped, kept={word.partition("=")[0] for word in new})

    def _kin_by_flags(self, added: list[str], dropped: list[str], kept: set[str]) -> _Kin:
        flags = [word for word in added if word.startswith("-")]
        gone = [flag for word in dropped if word[0] == "-" and (flag := word.partition("=")[0]) not in kept]
        blamed = gone or [word.rpartition("=")[2] for word in dropped]
        if any(map(self._names, flags)) or any(_holds(self._complaint, word) for word in blamed):
            return _Kin.CHANGED
        return _Kin.TUNED if flags and not gone else _Kin.SAME

    def _swaps(self, before: Action, lost: list[str], gained: list[str]) -> bool:
        """One word for another, where the error blames the first."""
        if before.purpose == "install" and lost == before.core[1:2]:
            return len(gained) == 1 and self._came_next  # `npm ci`, then `npm install`
        old, new = lost[0], gained[0]
        is_blamed = (self.cause.subject and self.cause.subject in old) or _holds(
            self._complaint, old.partition("=")[0]
        )
        if len(lost) > 1 or len(gained) > 1 or not is_blamed:
            return False
        if self.cause.kind is Kind.PATH:
            return (
                SequenceMatcher(None, *(program([word]).partition(".")[0] for word in (old, new))).ratio()
                > 0.85
            )
        is_unknown = (
            self._lacks
            or self.cause.kind in {Kind.USAGE, Kind.SCRIPT, Kind.PACKAGE}
            or "match" in self._complaint
        )
        return (
            is_unknown
            and self.cause.kind is not Kind.CODE
            and (_is_respelling(old, new) or self._names(new) or self._came_next)
        )

    @property
    def _came_next(self) -> bool:
        actions = (main_action(ran.command) for ran in self.between if not ran.failure)
        return self.together and all(action and action.looks for action in actions)

    def _stands_in(self, before: Action, after: Action) -> bool:
        """Another program does the work: it wraps the command, takes its arguments, or has its purpose."""
        words = " ".join(program([word]) for word in " ".join(after.step.argv).split())
        typed = " ".join(
            program([word]) for word in " ".join(before.step.argv).split() if not _COSMETIC.fullmatch(word)
        )
        wrapper, found, _ = f" {words} ".partition(f" {typed} ")
        if (
            after.is_file_work
            or after.sets_shell
            or any(map(_DOES_LESS.fullmatch, set(after.core) - set(before.core)))
        ):
            return False
        if found and wrapper:
            return " " in typed or bool(re.search(r"\b(?:run|exec|env)\b| -(?:-|\w*c)$", wrapper))
        if not _same_purpose(before, after) or (
            before.toolchains and after.toolchains and not before.toolchains & after.toolchains
        ):
            return False
        is_absent = self.cause.kind is Kind.TOOL and self.cause.subject in {
            program(before.step.argv),
            before.program,
        }
        is_akin = (
            is_absent
            or bool(before.toolchains & after.toolchains)
            or _is_respelling(before.program, after.program)
        )
        operands = [word for word in _operands(before) if not (before.purpose and word == before.core[1])]
        if operands and is_akin and set(operands) <= set(after.core):
            return True
        if self._mends_itself or not (self.together or is_absent):
            return False
        if not before.purpose:
            return after.is_own_task and _holds(self.worked.output, " ".join(before.step.argv[:2]))
        # `make test-unit` is not the whole of `pytest`.
        extra = _words(" ".join(after.core[1:])) - _words(
            f"{self.failed.command} {before.purpose} check all sync"
        )
        if before.purpose == "install":
            return is_akin and not operands and not _installs_by_name(after)
        echoes = _holds(self.worked.output, before.program)
        return (not extra or (echoes and is_absent)) and (
            after.is_own_task or echoes or is_absent or self.cause.kind is Kind.SCRIPT
        )

    def _replacement(self, after: Action, kin: _Kin, steps: Fix | None) -> Fix | None:
        doubt = self._doubt(self._edits([self.failed, *self.between]))
        has_rival = any(map(self._is_dangerous, self._steps))
        if doubt > 2 or (
            kin is _Kin.TUNED and (doubt or has_rival or not self.together or self.cause.kind is Kind.LOCK)
        ):
            return None
        actions = actions_of(self.worked.command)
        parts = [
            one.source for one in actions[: actions.index(after)] if not (one.looks or one.step.is_piped)
        ]
        if steps and steps.evidence >= STRONG and steps.command not in self.worked.command:
            parts.insert(0, steps.command)
        evidence = (
            ENOUGH
            + 2 * (kin is _Kin.CHANGED)
            + (self.cause.kind is not Kind.OTHER and after.program in self.failed.command)
        )
        return (
            None
            if after.step.is_piped
            else Fix(" && ".join([*parts, after.source]), is_step=False, evidence=evidence)
        )


def branch_in(output: str) -> str:
    """The git branch that an error is about, where the command left it unsaid."""
    found = _BRANCH_NAMED.search(output)
    return found[1] if found else ""


def carry_over(fix: str, *, old: tuple[str, str], new: tuple[str, str]) -> str:
    """The fix for a new (command, signature), or nothing if they differ by more than the names typed.

    Only names from the new command are put in, never words of its output.
    """
    names = dict(_renamed(old[0].split(), new[0].split()))
    names |= {program([one]): program([other]) for one, other in names.items()}

    def renamed(text: str) -> str:
        pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return (
            re.sub(rf"(?<![\w.-])(?:{pattern})(?![\w-])", lambda name: names[name[0]], text)
            if names
            else text
        )

    carried = renamed(fix)
    return (
        carried
        if new[1] in {old[1], renamed(old[1])} and not is_dangerous(carried, beside=f"{new[0]} {fix}")
        else ""
    )


def _renamed(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """The files and branches that stand in the same place of two commands."""
    for tag, start, end, other_start, other_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "replace" and end - start == other_end - other_start:
            for place, (one, other) in enumerate(
                zip(old[start:end], new[other_start:other_end], strict=True), start
            ):
                is_name = all(re.fullmatch(r"(?:\./)?\w[\w./:@+-]*", word) for word in (one, other))
                if is_name and (place > 1 or all(re.search(r"[./]", word) for word in (one, other))):
                    yield one.removeprefix("./"), other.removeprefix("./")


def _setting(command: str, action: Action) -> list[str]:
    """How the step is started: the shell's state, its variables, its launcher and the program as typed."""
    actions = actions_of(command)
    state = [
        word for one in actions[: actions.index(action)] if one.sets_shell for word in one.source.split()
    ]
    argv = action.step.argv
    words = [
        *state,
        *(word.text for word in action.step.environment),
        *argv[: len(argv) - len(action.core) + 1],
    ]
    return [word for word in words if not _COSMETIC.fullmatch(word) and word not in {"run", "export"}]


def _operands(action: Action) -> list[str]:
    """The words that are neither a flag nor, for all we know, a flag's value."""
    return [
        word
        for previous, word in pairwise(action.core)
        if not word.startswith("-")
        and (not previous.startswith("-") or "=" in previous or _COSMETIC.fullmatch(previous))
    ]


def _installs_by_name(action: Action) -> bool:
    verbs = [
        place for place, word in enumerate(action.core) if word in {"install", "i", "add", "get", "require"}
    ]
    rest = action.core[verbs[0] + 1 :] if verbs else []
    return any(re.match(r"@?[A-Za-z]", word) for word in rest) and not {"-r", "-e"} & set(rest)


def _same_purpose(before: Action, after: Action) -> bool:
    purposes = {before.purpose, after.purpose}
    return len(purposes) == 1 or ("check" in purposes and purposes <= CHECKING)


def _is_respelling(old: str, new: str) -> bool:
    return min(len(old), len(new)) > 2 and (
        old in new or new in old or SequenceMatcher(None, old, new).ratio() >= 0.75
    )


def _leads_to(step: str, later: list[str]) -> bool:
    """It sets the shell up for the later steps, or makes something that they use."""
    action = actions_of(step)[-1]
    makes = action.purpose == "prepare" or action.program in {"mkdir", "cp"}
    is_used = makes and len(action.core) > 1 and any(_holds(one, action.core[-1]) for one in later)
    return step not in later and (is_used or (action.sets_shell and action.program not in {"cd", "export"}))


def _holds(text: str, word: str) -> bool:
    return bool(word) and re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text) is not None


def _words(text: str) -> set[str]:
    return {
        word.rstrip("s")
        for word in re.findall(r"[a-z][a-z\d]{2,}", text.casefold())
        if word not in _COMMON_WORDS
    }
