"""Any service that Apprise knows, such as ntfy, Bark or Telegram."""

import json
import subprocess
import sys
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from nudges.channels.base import PUSH_SECONDS, Notification, PushFailed, refusal
from nudges.models import Channel

CHILD = Path(__file__).with_name("apprise_child.py")


def validate(channel: Channel) -> None:
    try:
        known = _is_known(channel.address)
    except PushFailed as error:
        raise ValidationError({"address": str(error)}) from None
    if not known:
        raise ValidationError({"address": _("Apprise does not know this kind of URL, or a part is missing.")})


@lru_cache(maxsize=8)
def _is_known(address: str) -> bool:
    return bool(_ask({"address": address})["known"])


def push(channel: Channel, notification: Notification) -> None:
    shown = asdict(notification)
    if settings.PUBLIC_URL and notification.url.startswith(f"{settings.PUBLIC_URL}/chat/"):
        shown["body"] += f"\n{notification.url}"  # Apprise has no common field for a link
    result = _ask({"address": channel.address, "notification": shown})
    if result["delivered"]:
        return
    if result["status"] >= 300:
        raise refusal(result["status"], result["retry_after"])
    raise PushFailed(_("Apprise could not deliver it"))


def _ask(question: dict[str, Any]) -> Any:
    """A child gives Apprise's 50 MB back when it ends, can be stopped on time, and cannot reach our log."""
    try:
        child = subprocess.run(
            [sys.executable, "-E", "-P", CHILD],
            input=json.dumps(question).encode(),
            capture_output=True,
            timeout=2 * PUSH_SECONDS,
            check=True,
        )
        return json.loads(child.stdout)
    except (subprocess.SubprocessError, OSError, ValueError) as error:
        raise PushFailed(_("Apprise failed: %s") % type(error).__name__) from None
