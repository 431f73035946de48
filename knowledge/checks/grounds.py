"""A check rests on the person's words. What a tool printed never makes one."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from config.errors import FamiliarError
from knowledge.checks.patterns import MOST_PATTERNS, Forbidden, command_pattern, edit_pattern, words_in
from knowledge.models import Event

LATEST_EVENTS = 200


def grounded_in(words: str, proposed: Forbidden) -> Forbidden:
    """The patterns that a reading model proposed, less bad ones and those with none of the person's words."""
    said = words_in(words)

    def usable(patterns: Iterable[str], tidy: Callable[[str], str]) -> list[str]:
        kept = []
        for pattern in patterns:
            with suppress(ValueError):
                kept += [tidy(pattern)] if words_in(pattern) & said else []
        return list(dict.fromkeys(kept))[:MOST_PATTERNS]

    return Forbidden(usable(proposed.commands, command_pattern), usable(proposed.edits, edit_pattern))


def refuse_what_a_tool_said(session_id: str, forbidden: Forbidden) -> None:
    """Refuse a pattern that this conversation has only from the output of a tool."""
    latest = Event.objects.filter(session__uid=session_id).order_by("-sequence")
    said: set[str] = set()
    for prompt in latest.filter(Event.TYPED)[:LATEST_EVENTS]:
        said |= words_in(f"{prompt.content} {prompt.metadata.get('about', '')}")
    results = latest.filter(role=Event.Role.TOOL).values_list("content", flat=True)[:LATEST_EVENTS]
    # The call comes first. It is the assistant's own act, to which the person may object in any words.
    parts = [(result or "").partition("\n") for result in results]
    calls, outputs = "\n".join(part[0] for part in parts), "\n".join(part[2] for part in parts)
    for field, patterns in (("forbids_commands", forbidden.commands), ("forbids_edits", forbidden.edits)):
        for pattern in patterns:
            if pattern in outputs and pattern not in calls and not words_in(pattern) & said:
                raise FamiliarError(
                    "This comes from a tool's output. Only the user can forbid something: leave it out.",
                    field,
                )
