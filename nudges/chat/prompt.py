"""What the model is given for one turn, fitted to the backend's budget."""

from collections.abc import Iterable
from datetime import datetime

from config.llm import estimate_tokens
from nudges.conversation import MARK
from nudges.models import Turn
from nudges.placeholders import ENGLISH

PERSONA = (
    "You are Familiar, a warm and brief companion. Answer in the language that the user writes in. "
    "Use what you remember of them where it helps, without reciting it."
)
NUDGES = (
    f"A message that starts with {MARK} was sent by a timer after a silence, and the user cannot see it. "
    "Write as if you had thought of getting in touch yourself, in a sentence or two, in the user's language. "
    "Never mention the timer, and do not ask again what you have asked before. "
    "If you have nothing worth saying to such a message, reply with exactly NO_REPLY."
)
CUT = "\n[cut]\n"
MESSAGE_OVERHEAD = 4


def build_prompt(
    *, persona: str, briefing: str, newest_first: Iterable[Turn], now: datetime, budget: int
) -> list[dict[str, str]]:
    """The first turn is the one to answer. Memory gets at most half of the room that it leaves."""
    turns = iter(newest_first)
    turn = next(turns)
    instructions = f"{persona.strip() or PERSONA}\n\n{NUDGES}"
    clock = f"It is now {ENGLISH.moment(now)}."
    room = budget - _cost(instructions) - _cost(clock)
    said = [("user", _cut(turn.message, room * 3 // 4))]
    room -= _cost(said[0][1])
    recalled = _lines_within(turn.recalled, room // 4)
    briefing = _lines_within(briefing, room // 2 - _cost(recalled))
    room -= _cost(briefing) + _cost(recalled)

    memory = [recalled]
    for earlier in (earlier for earlier in turns if earlier.is_shown):
        message = MARK if earlier.is_nudge else earlier.message
        room -= _cost(message) + _cost(earlier.reply)
        if room < 0:
            break
        said += [("assistant", earlier.reply), ("user", message)]
        # A conversation is told each thing once, so what was recalled stays for as long as its message.
        if earlier.recalled and _cost(earlier.recalled) <= room // 4:
            memory.append(earlier.recalled)
            room -= _cost(earlier.recalled)
    system = "\n\n".join(dict.fromkeys(filter(None, [instructions, briefing, *memory[::-1], clock])))
    return _alternating([("system", system), *said[::-1]])


def _cost(text: str) -> int:
    return estimate_tokens(text) + MESSAGE_OVERHEAD


def _cut(text: str, room: int) -> str:
    if _cost(text) <= room:
        return text
    end = max(room - _cost(CUT), 2) * 3 // 2
    whole = text.encode()
    return whole[:end].decode(errors="ignore") + CUT + whole[-end:].decode(errors="ignore")


def _lines_within(text: str, room: int) -> str:
    lines = text.split("\n")
    while lines and _cost("\n".join(lines)) > room:
        lines.pop()
    return "\n".join(lines)


def _alternating(said: list[tuple[str, str]]) -> list[dict[str, str]]:
    """Many chat templates refuse two messages in a row from one side, which a failed reply leaves."""
    messages: list[dict[str, str]] = []
    for role, text in said:
        if text and messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{text}"
        elif text:
            messages.append({"role": role, "content": text})
    return messages
