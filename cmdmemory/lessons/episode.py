"""From a failure to a success that may have mended it: what the error says, and what ran in between."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from cmdmemory.lessons.actions import CHECKING, Action, actions_of, is_dangerous, main_action
from cmdmemory.lessons.causes import Cause, Kind
from cmdmemory.lessons.output import plain_lines, state_failure
from config.shell import program

SHORT_ERROR = 8  # lines, all of which are taken for the complaint

_PASSING = {Kind.NETWORK, Kind.LOCK, Kind.PORT}  # these often go away by themselves
_ASSERTS = re.compile(r"(?i)assert|\b(?:expected|received|want|got)\b")
_LACKS = re.compile(
    r"(?i)\bmissing|not (?:found|exist|installed|available|in |set|defined)|n't exist|no such|has no"
    r"|\bno [\w ]{1,30} (?:found|specified)|unresolved|undefined|unknown|required|needed|not match"
    r"|(?:cannot|can't|could ?n.t|unable to|failed to) (?:be )?(?:find|found|resolve|locate|load|open|read)"
    r"|out of date|找不到|不存在"
)
_SETTINGS_FILE = re.compile(
    r"(?i)\.(?:json|toml|ya?ml|ini|cfg|xml|env|gradle|kts|mod|properties)\b|conf|file$|rc$|__init__"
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


@dataclass
class Episode:
    failed: Ran
    cause: Cause
    between: Sequence[Ran]
    worked: Ran
    seen_before: Collection[str] = ()  # the steps that preceded this success on other occasions
    together: bool = True  # the failure and the success are in one conversation

    @cached_property
    def error(self) -> str:
        """Less the notices that tools print whatever happens."""
        lines = plain_lines(self.failed.output)
        return "\n".join(line for line in lines if "notice" not in line[:12].lower())

    @cached_property
    def complaint(self) -> str:
        lines = self.error.splitlines()
        telling = lines if len(lines) <= SHORT_ERROR else state_failure(lines).lines
        return "\n".join([self.cause.signature, *telling])

    @cached_property
    def asserts(self) -> bool:
        return self.cause.kind is Kind.CODE and bool(_ASSERTS.search(self.complaint))

    @cached_property
    def lacks(self) -> bool:
        """The error is that something is not there."""
        return bool(_LACKS.search(self.complaint)) and not self.asserts

    @property
    def mends_itself(self) -> bool:
        """Or an edit that no hook saw mends it."""
        return self.cause.kind in _PASSING or (self.cause.kind is Kind.CODE and not self.lacks)

    def names(self, word: str) -> bool:
        return holds(self.error, word.partition("=")[0])

    def blames(self, word: str) -> bool:
        return holds(self.complaint, word.partition("=")[0])

    def quotes(self, action: Action) -> int:
        """4 if the error itself proposes the step, and 2 if it proposes one that begins alike."""
        words = [word for word in action.step.argv if not word.startswith("-")]
        words, text = [program(words), *words[1:]], " ".join(self.error.split())
        for points, phrase in ((4, words), (4, words[:3]), (2, action.leading[:2])):
            if (
                len(phrase) > 1
                and holds(text, " ".join(phrase))
                and not holds(self.failed.command, " ".join(phrase))
            ):
                return points
        return 0

    @cached_property
    def story(self) -> list[Ran]:
        """From the last sight of the cause, until the command ran into something else."""
        story = [self.failed]
        for ran in self.between:
            if ran.failure and SequenceMatcher(None, ran.failure, self.cause.signature).ratio() > 0.95:
                story = []
            elif ran.failure and ran.command == self.failed.command and len(story) > 1:
                break
            story.append(ran)
        return story

    @cached_property
    def steps(self) -> list[Ran]:
        """Whatever worked and may have changed something, the success's own preparation last."""
        known = {action.source for action in actions_of(self.failed.command)}
        own = [one for one in preparation(self.worked.command) if not (one.source in known or one.sets_shell)]
        groups = [(actions_of(ran.command), ran) for ran in self.story if not ran.failure]
        return [
            Ran(" && ".join(action.source for action in kept), ran.output)
            for actions, ran in [*groups, (own, self.worked)]
            if (kept := [action for action in actions if action.destroys or self._may_prepare(action)])
        ]

    def _may_prepare(self, action: Action) -> bool:
        is_check = action.purpose in CHECKING and not self.quotes(action) > 2 * (action.purpose != "format")
        is_rerun = action.source == self.failed.command
        return not (action.looks or action.edits or action.step.is_piped or is_check or is_rerun)

    def is_dangerous(self, step: Ran) -> bool:
        is_push = any(action.leading[:2] == ["git", "push"] for action in actions_of(step.command))
        return is_push or is_dangerous(step.command, beside=self.failed.command)

    @property
    def came_next(self) -> bool:
        """Nothing but looking and failing came between."""
        actions = (main_action(ran.command) for ran in self.between if not ran.failure)
        return self.together and all(action and action.looks for action in actions)

    def doubt(self, runs: Sequence[Ran]) -> int:
        """From 0 to 4: how likely it is that an edit during these runs was the fix."""
        edits = edits_in(runs)
        if any(self.names(name) or name.partition(".")[0] == self.cause.subject for name in edits):
            return 4
        if edits and self.cause.kind is Kind.CODE:
            return 3
        return 2 * any(self.cause.kind is Kind.OTHER or _SETTINGS_FILE.search(name) for name in edits)

    def suspects(self) -> list[str]:
        """The steps that may have helped, if nothing likelier did."""
        has_rival = self.mends_itself or edits_in(self.story) or any(map(self.is_dangerous, self.steps))
        return [] if has_rival else [step.command for step in self.steps]


def edits_in(runs: Sequence[Ran]) -> list[str]:
    """The files that were edited, by a tool or by a command, documents aside."""
    names = [name for ran in runs for name in ran.edited]
    for ran in runs:
        actions = () if ran.failure else actions_of(ran.command)
        names += [program(action.step.argv[-1:]) for action in actions if action.edits]
    return [name for name in names if not name.endswith((".md", ".rst"))]


def preparation(command: str) -> list[Action]:
    """What a command line does before its main step, looks aside."""
    actions, main = actions_of(command), main_action(command)
    earlier = actions[: actions.index(main)] if main else ()
    return [action for action in earlier if not (action.looks or action.step.is_piped)]


def holds(text: str, phrase: str) -> bool:
    return bool(phrase) and re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-])", text, re.ASCII) is not None


def telling_words(text: str) -> set[str]:
    words = re.findall(r"[a-z][a-z\d]{2,}", text.casefold())
    return {word.rstrip("s") for word in words if word not in _COMMON_WORDS}
