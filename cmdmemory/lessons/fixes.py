"""What made a failing command work: a change to the command, or a step before it.

Much else happens between a failure and a success, so each candidate is weighed by evidence: what the error
names, what else changed, and what came before the same success last time. Without enough, there is no fix.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import Enum, auto

from cmdmemory.lessons.actions import (
    CHECKING,
    COSMETIC,
    Action,
    actions_of,
    can_have_fix,
    is_dangerous,
    main_action,
    toolchains_of,
)
from cmdmemory.lessons.causes import Kind
from cmdmemory.lessons.episode import Episode, Ran, edits_in, holds, preparation, telling_words
from cmdmemory.limits import LONGEST_FIX
from config.shell import program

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
_ASKS = re.compile(
    r"(?i)specify|\brequired|must (?:provide|give)|usage:|missing (?:argument|operand)|needs? an?\b"
)
_DID_NOTHING = re.compile(r"(?i)already (?:up.to.date|satisfied|installed)|^up to date|nothing to|^audited")
_DID_SOMETHING = re.compile(r"(?i)successfully|\badded|^installed|creat|start")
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


@dataclass(frozen=True)
class Fix:
    command: str
    is_step: bool  # run it first, rather than instead
    evidence: int


class Kin(Enum):
    """How the command that worked stands to the one that failed."""

    SAME = auto()
    PART = auto()  # the same check, of less or of something else
    TUNED = auto()  # other flags or variables, which the error did not ask for
    CHANGED = auto()  # a wrapper, another program, or the arguments that the error asked for


# The less surely the success repeats the failed work, the more a step must show for itself.
_NEEDED = {Kin.SAME: ENOUGH, Kin.TUNED: ENOUGH + 2, Kin.PART: STRONG, Kin.CHANGED: STRONG}


def could_be_related(failed: str, worked: str) -> bool:
    """Cheap, and spares reading what happened in between."""
    before, after = main_action(failed), main_action(worked)
    if not (before and after) or (after.looks and not before.looks):
        return False
    is_alike = before.program in worked or before.program == after.program or _same_purpose(before, after)
    return is_alike or after.is_own_task


def find_fix(episode: Episode) -> Fix | None:
    failed, worked = episode.failed.command, episode.worked.command
    before, after = main_action(failed), main_action(worked)
    if not (before and after and can_have_fix(before, episode.cause)):
        return None
    kin = Kin.SAME if failed == worked else _kin(episode, before, after)
    if kin is None or (kin is not Kin.SAME and is_dangerous(worked, beside=failed)):
        return None
    fix = _best_steps(episode, before, _NEEDED[kin])
    if kin is Kin.CHANGED or (kin is Kin.TUNED and not fix):
        fix = _replacement(episode, after, kin, fix) or fix
    if fix is None or len(fix.command) > LONGEST_FIX:
        return None
    if (branch := branch_in(episode.failed.output)) and branch not in failed.split():
        fix = replace(fix, command=re.sub(rf"(?<![\w.-]){re.escape(branch)}(?!\S)", BRANCH, fix.command))
    # The very command working again is the best proof there is.
    return replace(fix, evidence=fix.evidence + ENOUGH) if kin is Kin.SAME else fix


def _best_steps(episode: Episode, before: Action, needed: int) -> Fix | None:
    steps, ranked = episode.steps, []
    for place, step in enumerate(steps):
        own = _weigh(episode, before, step)
        is_last = step is steps[-1] and not edits_in(_from(step, episode.story))
        is_alone = len(steps) == 1 and not edits_in(episode.story)
        supplies = episode.lacks and (own > 1 or actions_of(step.command)[-1].is_own_task)
        ranked.append((own + is_last + is_alone + (is_alone and supplies), own, place))
    evidence, _, best = max(ranked, default=(0, 0, 0))
    # A dangerous step is weighed like any other: if it was the fix, the runner-up was a detour.
    if evidence < needed or episode.is_dangerous(steps[best]):
        return None
    chain = [steps[best].command]
    for earlier in reversed(steps[:best]):
        if _leads_to(earlier.command, chain) and not episode.is_dangerous(earlier):
            chain.insert(0, earlier.command)
    return Fix(" && ".join(chain[-MAX_STEPS:]), is_step=True, evidence=evidence)


def _weigh(episode: Episode, before: Action, step: Ran) -> int:
    actions = actions_of(step.command)
    working = [action for action in actions if action.program != "cd"] or actions
    points = max(_fits(episode, before, action, step.output) for action in working)
    points += 2 * (step.command in episode.seen_before) + 2 * (step.command in episode.worked.command)
    points -= 3 * bool(_DID_NOTHING.search(step.output) and not _DID_SOMETHING.search(step.output))
    points -= 2 * episode.mends_itself
    # An edit before the step may be what the step then applies, as with a new dependency.
    return points - max(episode.doubt(_from(step, episode.story)), episode.doubt(episode.story) // 2)


def _from(step: Ran, story: list[Ran]) -> list[Ran]:
    source = actions_of(step.command)[-1].source
    places = [place for place, ran in enumerate(story) if place and source in ran.command]
    return story[places[-1] :] if places else []


def _fits(episode: Episode, before: Action, action: Action, output: str) -> int:
    """How well the step answers this error."""
    cause = episode.cause
    named = max(episode.quotes(action), _mentions(episode, before, action, output))
    if action.program == "cd":
        return 1 if cause.kind in {Kind.PATH, Kind.PLACE, Kind.SCRIPT} else -1
    if action.is_file_work:
        is_apt = named > 1 and (action.program != "chmod" or cause.kind is Kind.PERMISSION)
        return named + 1 if is_apt else -ENOUGH
    ours = before.toolchains | toolchains_of(cause.subject, *cause.signature.lower().split()[1:2])
    same_tool = bool(ours & action.toolchains) or before.program == action.program
    if not same_tool and ((ours and action.toolchains) or (action.program == "git" and not action.purpose)):
        return named - 3
    is_own_file = ": ./" in cause.signature  # which no registry has
    if cause.kind in _CURES.get(action.purpose, ()) and not (action.purpose == "install" and is_own_file):
        suits = 2 + (action.purpose == "install" and cause.kind in _MISSING and not action.installs_by_name)
    else:
        is_unclear = cause.kind in {Kind.OTHER, Kind.CODE} or "not exist" in episode.complaint
        suits = is_unclear and action.purpose in _CURES and not action.installs_by_name
    return named + suits + (same_tool or action.is_own_task or action.purpose == "start")


def _mentions(episode: Episode, before: Action, action: Action, output: str) -> int:
    """Does the step, or what it printed, name what the error is about?"""

    def plain(text: str) -> str:
        return text.casefold().replace("_", "-")

    subject = plain(episode.cause.subject).partition(".")[0]
    arguments = " ".join([*(word.text for word in action.step.environment), *action.core[1:]])
    files = [program([word]) for word in action.core[1:] if word[0] not in "-+" and len(word) > 2]
    mends_script = "/" in before.step.argv[0] and program(before.step.argv) in files
    if mends_script or (len(subject) > 1 and subject in plain(arguments)):
        return 3
    wanted = telling_words(episode.complaint)
    wanted -= telling_words(" ".join(before.leading[: 1 if action.installs_by_name else 2]))
    if wanted & telling_words(f"{action.program} {arguments}") or (
        len(subject) > 1 and subject in plain(output)
    ):
        return 2
    if action.is_file_work and any(map(episode.names, files)):
        return 2
    return int(any(len(word) > 3 for word in wanted & telling_words(output)))


def _leads_to(step: str, later: list[str]) -> bool:
    """It sets the shell up for the later steps, or makes something that they use."""
    action = actions_of(step)[-1]
    makes = action.purpose == "prepare" or action.program in {"mkdir", "cp"}
    is_used = makes and len(action.core) > 1 and any(holds(one, action.core[-1]) for one in later)
    return step not in later and (is_used or (action.sets_shell and action.program not in {"cd", "export"}))


def _replacement(episode: Episode, after: Action, kin: Kin, steps: Fix | None) -> Fix | None:
    doubt = episode.doubt([episode.failed, *episode.between])
    has_rival = doubt or any(map(episode.is_dangerous, episode.steps)) or not episode.together
    if doubt > 2 or (kin is Kin.TUNED and has_rival):
        return None
    parts = [action.source for action in (*preparation(episode.worked.command), after)]
    if steps and steps.command not in episode.worked.command:
        parts.insert(0, steps.command)
    is_same_work = episode.cause.kind is not Kind.OTHER and after.program in episode.failed.command
    return Fix(" && ".join(parts), is_step=False, evidence=ENOUGH + 2 * (kin is Kin.CHANGED) + is_same_work)


def _kin(episode: Episode, before: Action, after: Action) -> Kin | None:
    if after.looks and not before.looks:
        return None
    if before.program != after.program:
        return Kin.CHANGED if _stands_in(episode, before, after) else None
    kin = _kin_by_arguments(episode, before, after)
    if kin not in {Kin.SAME, Kin.TUNED}:
        return kin
    old, new = _setting(episode.failed.command, before), _setting(episode.worked.command, after)
    added = [word for word in new if word not in old]
    if added and all("=" in word and not episode.names(word) for word in added):
        return Kin.TUNED
    # A `cd` that failed with its command has taken effect all the same.
    return Kin.CHANGED if added or (set(old) - set(new) and "cd" not in old) else kin


def _setting(command: str, action: Action) -> list[str]:
    """How the step is started: the shell's state, its variables, its launcher and the program as typed."""
    state = [word for one in preparation(command) if one.sets_shell for word in one.source.split()]
    launcher = action.step.argv[: len(action.step.argv) - len(action.core) + 1]
    words = [*state, *(word.text for word in action.step.environment), *launcher]
    return [word for word in words if not COSMETIC.fullmatch(word) and word not in {"run", "export"}]


def _kin_by_arguments(episode: Episode, before: Action, after: Action) -> Kin | None:
    added, dropped = _only_in(after, before), _only_in(before, after)
    lost = [word for word in before.operands if word not in after.core]
    gained = [word for word in after.operands if word not in before.core]
    is_check = before.purpose in CHECKING
    part = Kin.PART if is_check else None
    if (lost or gained) and not (_same_purpose(before, after) or _are_alike("".join(lost), "".join(gained))):
        return None
    skips = (is_check and any(map(_CHECKS_LESS.fullmatch, added))) or (
        after.program == "gradle" and "-x" in after.core
    )
    if skips or any(map(_DOES_LESS.fullmatch, added)):
        return Kin.PART
    if episode.cause.kind is Kind.PORT and any(re.search(r"\d{4}", word) for word in added):
        return Kin.CHANGED
    if lost and gained:
        return Kin.CHANGED if len(gained) == 1 and _is_swap(episode, before, lost, gained[0]) else part
    if gained:
        is_asked = _ASKS.search(episode.complaint) or (not is_check and all(map(episode.names, gained)))
        return Kin.CHANGED if is_asked else part
    if lost:
        return Kin.SAME if is_check else None
    flags, kept = [word for word in added if word[0] in "-+"], {word.partition("=")[0] for word in after.core}
    gone = [word for word in dropped if word[0] == "-" and word.partition("=")[0] not in kept]
    blamed = gone or [word.rpartition("=")[2] for word in dropped]
    if any(map(episode.names, flags)) or any(map(episode.blames, blamed)):
        return Kin.CHANGED
    return Kin.TUNED if flags and not gone else Kin.SAME


def _only_in(action: Action, other: Action) -> list[str]:
    return [word for word in action.core[1:] if word not in other.core and not COSMETIC.fullmatch(word)]


def _is_swap(episode: Episode, before: Action, lost: list[str], new: str) -> bool:
    """One word for another, where the error blames the first."""
    cause, old = episode.cause, lost[0]
    if (before.purpose == "install" and lost == before.core[1:2]) or (new == "." and episode.lacks):
        return episode.came_next  # `npm ci`, then `npm install`; one file, then its whole package
    if len(lost) > 1 or not (episode.blames(old) or (cause.subject and cause.subject in old)):
        return False
    if cause.kind is Kind.PATH:
        return _are_alike(program([old]).partition(".")[0], program([new]).partition(".")[0], 0.85)
    if cause.kind is Kind.SCRIPT and before.purpose:
        return True
    is_unknown = episode.lacks or cause.kind in {Kind.USAGE, Kind.SCRIPT, Kind.PACKAGE}
    is_likely = _are_alike(old, new) or episode.names(new) or episode.came_next
    return is_unknown and is_likely and cause.kind is not Kind.CODE


def _stands_in(episode: Episode, before: Action, after: Action) -> bool:
    """Another program does the work: it wraps the command, takes its arguments, or has its purpose."""
    if after.is_file_work or after.sets_shell or any(map(_DOES_LESS.fullmatch, _only_in(after, before))):
        return False
    wrapper, typed, _ = f" {_spelled(after)} ".partition(f" {_spelled(before)} ")
    if wrapper and typed:
        return len(typed.split()) > 1 or bool(re.search(r"\b(?:run|exec|env)\b| -(?:-|\w*c)$", wrapper))
    shares_toolchain = bool(before.toolchains & after.toolchains)
    if not _same_purpose(before, after) or (before.toolchains and after.toolchains and not shares_toolchain):
        return False
    cause = episode.cause
    is_absent = cause.kind is Kind.TOOL and cause.subject in {program(before.step.argv), before.program}
    is_akin = is_absent or shares_toolchain or _are_alike(before.program, after.program)
    operands = [word for word in before.operands if not (before.purpose and word == before.core[1])]
    if operands and is_akin and set(operands) <= set(after.core):
        return True
    is_setup_of_tests = cause.kind is Kind.CODE and before.purpose == "test" and not episode.asserts
    if (episode.mends_itself and not is_setup_of_tests) or not (episode.together or is_absent):
        return False
    if not before.purpose:
        return after.is_own_task and holds(episode.worked.output, " ".join(before.step.argv[:2]))
    if before.purpose == "install":
        return is_akin and not operands and not after.installs_by_name
    echoes = holds(episode.worked.output, before.program)
    # `make test-unit` is not the whole of `pytest`.
    if telling_words(" ".join(after.core[1:])) - telling_words(f"{before.source} {before.purpose} check"):
        return echoes and is_absent
    return after.is_own_task or echoes or is_absent or cause.kind is Kind.SCRIPT


def _spelled(action: Action) -> str:
    words = " ".join(action.step.argv).split()
    return " ".join(program([word]) for word in words if word == "--" or not COSMETIC.fullmatch(word))


def _same_purpose(before: Action, after: Action) -> bool:
    purposes = {before.purpose, after.purpose}
    return len(purposes) == 1 or ("check" in purposes and purposes <= CHECKING)


def _are_alike(old: str, new: str, ratio: float = 0.75) -> bool:
    is_within = min(len(old), len(new)) > 2 and (old in new or new in old)
    return bool(old) and (is_within or SequenceMatcher(None, old, new).ratio() >= ratio)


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
