"""Deciding what becomes of a call that the model asks for: it runs, waits for a tap, or is turned down.

Only the person can allow a call, on the set-up page or with a tap. Nothing that a model or a tool writes
is read here as consent.
"""

from dataclasses import dataclass

from knowledge import reading as knowledge
from nudges.models import ToolCall, Turn
from nudges.tools.offer import Tool

State = ToolCall.State

# A fact may rest on this many of the latest messages, and a tool's result may linger in as many replies.
RECENT_TURNS = 4
# A fact's words, and the two parts of a reminder that its look-up gives to the model.
WORDS = ("content", "text", "look_up")
# With these arguments a call does more than add words.
REACHING_FURTHER = frozenset({"fact_id", "replaces", "forbids_commands", "forbids_edits"})
REFUSED = "The user refused this call. Do not ask for it again."


@dataclass(frozen=True)
class Verdict:
    state: ToolCall.State
    result: str = ""


def judge(call: ToolCall, tool: Tool) -> Verdict:
    verdict = _judge_own(call, tool) if tool.server is None else None
    if verdict is None or verdict.state == State.WAITING:
        verdict = _judge_repeat(call) or verdict
    if verdict is None:
        verdict = Verdict(State.READY if tool.is_allowed else State.WAITING)
    if verdict.state == State.WAITING and call.turn.is_nudge:
        return Verdict(State.SKIPPED, "This call needs the user's consent, and they are not here.")
    return verdict


def _judge_repeat(call: ToolCall) -> Verdict | None:
    """Keep a retry, or a model that got no answer, from causing an effect twice."""
    earlier = list(call.turn.calls.filter(name=call.name))
    refused = [one for one in earlier if one.state == State.REFUSED and not one.superseded]
    if any(one.arguments == call.arguments for one in refused):
        return Verdict(State.REFUSED, REFUSED)
    made = [one for one in earlier if one.had_effect and (one.superseded or one.state == State.UNKNOWN)]
    for one in made:
        if one.arguments == call.arguments:
            return Verdict(State.SKIPPED, f"This call was made before, and is not repeated. {_outcome(one)}")
    # In other words it may still be the same call, which only the person can tell.
    return Verdict(State.WAITING) if made else None


def _outcome(call: ToolCall) -> str:
    if call.state == State.UNKNOWN:
        return "It was interrupted, and may have had its effect."
    return f"Its result: {call.result}"


def _judge_own(call: ToolCall, tool: Tool) -> Verdict | None:
    """Keep what a tool returned from entering memory, or a later nudge, as if the person had said it."""
    if tool.reads_only or (call.tool == "remind_me" and not call.arguments.get("look_up")):
        return None
    recent = list(call.turn.conversation.turns.filter(pk__lte=call.turn_id).reverse()[:RECENT_TURNS])
    typed = [turn.message for turn in recent if turn.origin == Turn.Origin.PERSON]
    words = [call.arguments[name] for name in WORDS if call.arguments.get(name)]
    is_typed = bool(words) and all(isinstance(one, str) and knowledge.rests_on(one, typed) for one in words)
    if is_typed and REACHING_FURTHER.isdisjoint(call.arguments):
        return None
    if not is_typed and knowledge.stores_instruction(call.arguments):
        return Verdict(
            State.FAILED,
            "An instruction must be in the user's own words. Use the words that they typed, or ask them.",
        )
    # A server's words can come back through an earlier reply. Anything else has to be asked for in this turn.
    turns = recent if words and not is_typed else [call.turn]
    from_outside = ToolCall.objects.filter(turn__in=turns, state__in=[State.DONE, State.FAILED])
    return Verdict(State.WAITING) if from_outside.exclude(server_name="").exists() else None
