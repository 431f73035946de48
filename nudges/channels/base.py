"""What all push channels share."""

from dataclasses import dataclass
from datetime import timedelta

from django.core.exceptions import ValidationError

from nudges.addresses import validate_web_address

PUSH_SECONDS = 15
USUAL_PAUSE = timedelta(minutes=1)


@dataclass(frozen=True)
class Notification:
    title: str
    body: str
    url: str
    # The same for every retry, so that a device shows a push that arrives twice only once.
    tag: str


class PushFailed(Exception):
    """`pause` is how long the service asked to be left alone."""

    def __init__(self, detail: str, *, pause: timedelta | None = None) -> None:
        super().__init__(detail)
        self.pause = pause


class Refused(PushFailed):
    """Trying again would not help."""


class Expired(Refused):
    """The subscription is gone for good."""


def refusal(status: int, retry_after: str) -> PushFailed:
    from config.llm import read_retry_after  # late: it brings httpx, and every command loads this module

    pause = read_retry_after(retry_after)
    if pause is None and status == 429:
        pause = USUAL_PAUSE
    return PushFailed(f"HTTP {status}", pause=pause)


def validate_address(address: str) -> None:
    try:
        validate_web_address(address)
    except ValidationError as error:
        raise ValidationError({"address": error}) from None
