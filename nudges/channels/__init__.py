"""Push channels. A new one is a file here, a line below and a `Channel.Kind`."""

from importlib import import_module
from typing import Protocol, cast

from nudges.channels.base import Notification
from nudges.models import Channel

MODULES: dict[str, str] = {
    Channel.Kind.ENDPOINT: "nudges.channels.endpoint",
    Channel.Kind.WEB_PUSH: "nudges.channels.web_push",
    Channel.Kind.APPRISE: "nudges.channels.apprise_url",
}


class Pusher(Protocol):
    def validate(self, channel: Channel) -> None:
        """Raise a ValidationError that names the field, if nothing could be pushed to this channel."""

    def push(self, channel: Channel, notification: Notification) -> None:
        """Push once, or raise PushFailed."""


def pusher_for(channel: Channel) -> Pusher:
    return cast(Pusher, import_module(MODULES[channel.kind]))
