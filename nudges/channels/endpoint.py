"""An HTTP endpoint that takes proactive-nudge's `{"title", "body", "url"}`."""

from nudges import http
from nudges.channels.base import PUSH_SECONDS, Notification, PushFailed, refusal, validate_address
from nudges.environment import channel_address
from nudges.models import Channel


def validate(channel: Channel) -> None:
    validate_address(channel_address(channel))


def push(channel: Channel, notification: Notification) -> None:
    body = {"title": notification.title, "body": notification.body, "url": notification.url}
    try:
        with http.request("POST", channel_address(channel), label="POST", body=body, seconds=PUSH_SECONDS):
            return
    except http.BadStatus as error:
        raise refusal(error.status, error.retry_after) from None
    except http.RequestFailed as error:
        raise PushFailed(error.detail) from None
