"""What a conversation says about silence, and about a nudge that may have reached it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nudges.rules.timing import Silence

MARK = "[nudge]"


@dataclass(frozen=True)
class Message:
    speaker: Literal["person", "nudge", "assistant"]
    at: datetime | None
    text: str = ""
    error: str = ""


def user_message(text: str, at: datetime | None) -> Message:
    """A message with the user's role, which is the person's unless it is marked as a nudge."""
    return Message("nudge" if text.lstrip().startswith(MARK) else "person", at, text)


@dataclass(frozen=True)
class Conversation:
    """The end of a conversation, oldest message first."""

    id: str
    messages: Sequence[Message]
    busy: bool = False

    @property
    def last_user_at(self) -> datetime | None:
        """The backend's time for the newest message from the person or a nudge."""
        return max((m.at for m in self.messages if m.speaker != "assistant" and m.at), default=None)

    def silence(self, sent_at: Sequence[datetime]) -> Silence | None:
        """The current silence, or None if the person has never spoken.

        `sent_at` is our own record of nudges. Either record may lack some: a gateway need not
        store nudges, and another program may have sent them.
        """
        began_at = max((m.at for m in self.messages if m.speaker == "person" and m.at), default=None)
        if began_at is None:
            return None
        seen = [m.at for m in self.messages if m.speaker == "nudge" and m.at and m.at > began_at]
        ours = [at for at in sent_at if at > began_at]
        return Silence(began_at, max(len(seen), len(ours)), max(seen + ours, default=None))

    def answers_to_nudge(self, after: datetime) -> list[Message] | None:
        """The assistant's answers to the first nudge later than `after`; None if there is no such nudge.

        `after` is on the backend's clock, so a clock that differs from ours cannot hide a nudge.
        """
        answers: list[Message] | None = None
        for message in self.messages:
            if answers is None:
                if message.speaker == "nudge" and message.at and message.at > after:
                    answers = []
            elif message.speaker == "assistant":
                answers.append(message)
            else:
                break
        return answers
