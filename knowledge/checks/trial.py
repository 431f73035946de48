"""A check is tried before it is trusted: replayed over what was run and edited in its project."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from config import memories
from config.extending import additions
from knowledge.checks.actions import Action, action_of
from knowledge.checks.patterns import Forbidden, program_name, words_in
from knowledge.models import ChangedFile, Fact
from knowledge.projects import in_project
from knowledge.text import shorten

MOST_REPLAYED = 1000  # runs, and as many edits
MOST_EXAMPLES = 5
# Everyday work is this many actions that are this share of all, or likewise of the conversations. The few
# slips that made the person lay down the rule are neither.
EVERYDAY_ACTIONS, SHARE_OF_ACTIONS = 10, 0.02
EVERYDAY_CONVERSATIONS, SHARE_OF_CONVERSATIONS = 5, 0.25

Past = Sequence[tuple[int, str]]  # each a conversation, and a command or a path


@dataclass(frozen=True)
class Trial:
    replayed: int
    stopped: int
    examples: list[tuple[str, int]]  # with how often each was done
    is_everyday: bool


def try_out(fact: Fact, forbidden: Forbidden) -> Trial:
    """What these patterns would have stopped, were they the check of this instruction."""
    runs = _runs_for(fact) if forbidden.commands else []
    programs = {program_name(pattern.split()[0]) for pattern in forbidden.commands}
    stopped_runs = [
        (run.conversation, run.command)
        for run in runs
        if any(program in run.command.lower() for program in programs)
        and action_of(run.command, in_powershell=run.in_powershell).breaks(
            forbidden.commands, (), fact.content
        )
    ]
    edits = _edits_for(fact) if forbidden.edits else []
    stopped_edits = [edit for edit in edits if Action(paths=[edit[1]]).breaks((), forbidden.edits, "")]
    stopped = Counter(shorten(text, 120) for _conversation, text in stopped_runs + stopped_edits)
    return Trial(
        replayed=len(runs) + len(edits),
        stopped=stopped.total(),
        examples=stopped.most_common(MOST_EXAMPLES),
        is_everyday=_is_everyday(stopped_runs, [(run.conversation, run.command) for run in runs])
        or _is_everyday(stopped_edits, edits),
    )


def commands_named_by(fact: Fact) -> list[str]:
    """The beginnings of past commands whose program the instruction names, for the person to choose from."""
    words = words_in(fact.content)
    beginnings = Counter(
        " ".join([program_name(call.program), *(word for word in call.arguments[:1] if word.isalpha())])
        for run in _runs_for(fact)
        for call in action_of(run.command, in_powershell=run.in_powershell).calls
        if call.names & words
    )
    return [beginning for beginning, _count in beginnings.most_common(MOST_EXAMPLES)]


def _runs_for(fact: Fact) -> list[memories.PastRun]:
    """An instruction that holds everywhere is tried on every project's."""
    return [run for source in additions().run_sources for run in source(fact.project, MOST_REPLAYED)]


def _edits_for(fact: Fact) -> Past:
    edits = ChangedFile.objects.filter(in_project(fact.project, "session__", personal=False))
    return list(edits.order_by("-pk").values_list("session", "path")[:MOST_REPLAYED])


def _is_everyday(stopped: Past, everything: Past) -> bool:
    troubled, conversations = len(dict(stopped)), len(dict(everything))
    is_frequent = len(stopped) >= max(EVERYDAY_ACTIONS, SHARE_OF_ACTIONS * len(everything))
    return is_frequent or troubled >= max(EVERYDAY_CONVERSATIONS, SHARE_OF_CONVERSATIONS * conversations)
