"""What Familiar needs from a chat backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, tzinfo

from django.utils import timezone

from nudges.conversation import Conversation, read_timestamp
from nudges.models import Attempt, Backend
from nudges.reasons import Obstacle, Reason


@dataclass(frozen=True)
class Listed:
    """An entry in a backend's list of conversations."""

    id: str
    title: str
    active_at: datetime | None


class NotSent(Obstacle):
    """The backend turned the nudge down, or never saw it."""


class ReplyFailed(Obstacle):
    """The nudge arrived, but no whole reply will come."""


class Chat(ABC):
    """A backend, as one nudge talks to it. Each method raises an Obstacle when it cannot do its job."""

    def __init__(self, backend: Backend, zone: tzinfo) -> None:
        self.backend, self.zone = backend, zone

    @abstractmethod
    def conversations(self) -> list[Listed]:
        """Return the conversations that can be nudged, in any order."""

    @abstractmethod
    def read(self, conversation_id: str) -> Conversation:
        """Return the conversation, at least from the person's last message on."""

    @abstractmethod
    def send(self, attempt: Attempt, arrived: Callable[[], None]) -> str:
        """Send its message as the user's, and return the reply. Call `arrived` once the backend has it.

        Any Obstacle but NotSent and ReplyFailed means that only the conversation can tell what
        became of the message.
        """

    def newest_first(self) -> list[Listed]:
        return sorted(self.conversations(), key=lambda c: -c.active_at.timestamp() if c.active_at else 0)

    def most_recent(self) -> str:
        listed = self.newest_first()
        if not listed:
            raise Obstacle(Reason.NO_CONVERSATION)
        return listed[0].id

    def timestamp(self, value: object) -> datetime | None:
        return read_timestamp(value, zone=self.zone, now=timezone.now())
