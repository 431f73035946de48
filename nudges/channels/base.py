"""What all push channels share."""

from dataclasses import dataclass
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime

from django.core.exceptions import ValidationError
from django.utils import timezone

from nudges.addresses import validate_web_address

PUSH_SECONDS = 15
LONGEST_PAUSE = timedelta(days=1)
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


class Expired(PushFailed):
    """The subscription is gone for good."""


def refusal(status: int, retry_after: str) -> PushFailed:
    pause = read_retry_after(retry_after)
    if pause is None and status == 429:
        pause = USUAL_PAUSE
    return PushFailed(f"HTTP {status}", pause=pause)


def read_retry_after(header: str) -> timedelta | None:
    try:
        seconds = float(header)
    except ValueError:
        try:
            until = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return None
        seconds = (until.replace(tzinfo=until.tzinfo or UTC) - timezone.now()).total_seconds()
    return timedelta(seconds=min(seconds, LONGEST_PAUSE.total_seconds())) if seconds >= 0 else None


def validate_address(address: str) -> None:
    try:
        validate_web_address(address)
    except ValidationError as error:
        raise ValidationError({"address": error}) from None
