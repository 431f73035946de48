"""One failure: which step failed, what its error says, and whether there is anything to learn from it."""

import re
from dataclasses import dataclass
from functools import cached_property

from cmdmemory.kinds import Cause, Kind
from cmdmemory.lessons.actions import Action, Command
from cmdmemory.lessons.output import plain_lines, state_failure
from config.shell import program

SHORT_ERROR = 8  # lines, all of which are taken for the complaint

_ASSERTS = re.compile(r"(?i)assert(?!ions)|\b(?:expected|received|want|got|mismatch\w*)\b")
_REJECTS = re.compile(
    r"(?i)\b(?:missing|unknown|invalid|undefined|no such|no [\w ]{1,30} found)|n't (?:exist|accept)"
    r"|not (?:found|exist|match)|(?:cannot|can't|could ?n.t|unable to|failed to) (?:find|resolve|locate)"
    r"|找不到|不存在"
)
_NOTHING_TO_DO = re.compile(
    r"(?i)\bnothing (?:to|added)|no changes|already (?:exists|on|runn)|file exists|(?<!not )up.to.date"
    r"|no \w+ in progress|no (?:stash|tests|process)|无文件要提交|尚未加入提交|已经?存在"
)
_A_STATE = re.compile(r"(?i)no such (?!option|command)|not running|\bconflict\b|\bno [\w ]{1,30} found")
_A_CRASH = re.compile(r"\w(?:Error|Exception)\b|Fatal error")
# A look that fails for one of these has not been answered with "no": it could not be taken at all.
_STOPS_A_LOOK = {Kind.TOOL, Kind.MODULE, Kind.LOGIN, Kind.SERVICE, Kind.USAGE, Kind.VERSION, Kind.VARIABLE}
_BRANCH_NAMED = re.compile(
    r"(?m)(?:current branch|当前分支|--set-upstream-to=\S+) (\w[\w./+-]*)(?= has| 没有|$)"
)


@dataclass
class Failure:
    command: Command
    cause: Cause
    output: str = ""

    @cached_property
    def culprit(self) -> Action | None:
        """The step that the error speaks of most, or else the main one."""
        main = self.command.main

        def mentions(action: Action) -> tuple[bool, int, bool]:
            is_signed = self.cause.signature.startswith(f"{action.program}: ")
            is_named = is_signed or self.cause.subject == action.step.argv[0]
            arguments = [] if action.looks else action.core[2:]
            return is_named, sum(map(self.blames, arguments)), action is main

        steps = [action for action in self.command.actions if action.step.words and not action.sets_shell]
        return max(steps, key=mentions, default=main)

    @cached_property
    def error(self) -> str:
        """The output without the notices that tools print whatever happens."""
        return "\n".join(line for line in plain_lines(self.output) if "notice" not in line[:12].lower())

    @cached_property
    def complaint(self) -> str:
        lines = self.error.splitlines()
        telling = lines if len(lines) <= SHORT_ERROR else state_failure(lines).lines
        return "\n".join([self.cause.signature, *telling])

    def blames(self, word: str) -> bool:
        """`illegal option -- A` blames `-A`."""
        if re.fullmatch(r"-\w", word) and re.search(rf"-- '?{word[1]}\b", self.cause.signature):
            return True
        return len(word) > 1 and holds(self.cause.signature, word)

    def proposes(self, action: Action) -> bool:
        """The error says to run this step. A line that only echoes a command does not count."""
        if action.git_verb == "stash":
            return holds(self.error, "stash")
        words = [word for word in action.step.argv if not word.startswith("-")]
        phrase = " ".join([program(words), *words[1:3]])
        said = [
            word.lstrip(":") for word in re.sub(r"(?m)^[$>+] .*", "", self.error).split() if word[0] != "-"
        ]
        return " " in phrase and holds(" ".join(said), phrase) and not holds(self.command.text, phrase)

    @property
    def asks_for_more(self) -> bool:
        return bool(
            re.search(r"(?i)specify|\brequired|must (?:provide|give)|missing (?:arg|operand)", self.complaint)
        )

    @property
    def is_assertion(self) -> bool:
        return self.cause.kind is Kind.CODE and bool(_ASSERTS.search(self.complaint))

    @property
    def rejects_a_name(self) -> bool:
        """The error is that something is unknown, or not there."""
        return self.cause.kind in {Kind.USAGE, Kind.PACKAGE, Kind.TOOL} or bool(
            _REJECTS.search(self.complaint)
        )

    @property
    def branch(self) -> str:
        """The git branch that the error is about, where the command left it unsaid."""
        found = _BRANCH_NAMED.search(self.output)
        return found[1] if found and found[1] not in self.command.text.split() else ""

    @property
    def can_have_fix(self) -> bool:
        """Whatever follows a "no", or "nothing to do", is just the next thing that was done."""
        action, kind = self.culprit, self.cause.kind
        if action is None or action.probes or action.program == "cd" or self.is_assertion:
            return False
        if action.looks and kind not in _STOPS_A_LOOK:
            is_misnamed = kind is Kind.OTHER and self.rejects_a_name and not action.reads_files
            return is_misnamed or bool(_A_CRASH.search(self.cause.signature))
        if action.is_file_work:
            return kind not in {Kind.OTHER, Kind.PATH}
        may_be_idle = kind is Kind.OTHER and action.purpose in {"", "test"}
        return not (may_be_idle and _NOTHING_TO_DO.search(self.cause.signature))

    @property
    def is_ordinary(self) -> bool:
        """Looking around, or meeting an everyday state of things. It is no lesson unless it gets a fix."""
        action, kind = self.culprit, self.cause.kind
        if action is None or kind is Kind.CODE:
            return False
        if action.looks or action.edits or action.sets_shell or not self.can_have_fix:
            return True
        if action.git_verb not in {"", "push", "pull", "fetch", "clone"}:
            return kind in {Kind.OTHER, Kind.PATH, Kind.PLACE}
        is_state = not action.purpose and bool(_A_STATE.search(self.cause.signature))
        return kind is Kind.OTHER and (is_state or action.purpose in {"lint", "format"})


def holds(text: str, phrase: str) -> bool:
    """Is the phrase in the text, in whole words?"""
    return bool(phrase) and re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-])", text, re.ASCII) is not None
