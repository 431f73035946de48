"""The environment variables of nudges. Their secrets are read when needed and never stored."""

from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from nudges.addresses import validate_backend_address
from nudges.models import Backend, Channel
from nudges.models.nudge import validate_token
from nudges.reasons import Obstacle, Reason


class Number(NamedTuple):
    default: int
    least: int
    most: int


NUMBERS = {
    "FIRST_CHECK_MS": Number(180_000, 0, 86_400_000),
    "FAMILIAR_NUDGE_REPLY_SECONDS": Number(300, 1, 3600),
}


def variable(name: str, default: str = "") -> str:
    return str(settings.ENV.ENVIRON.get(name, "")).strip() or default


def number(name: str) -> float:
    """A numeric variable. One that is not usable has its default, and `doctor` says so."""
    return NUMBERS[name].default if is_malformed(name) or not variable(name) else float(variable(name))


def reply_seconds() -> float:
    """How long a model may take over its reply."""
    return number("FAMILIAR_NUDGE_REPLY_SECONDS")


def is_malformed(name: str) -> bool:
    try:
        return not NUMBERS[name].least <= float(variable(name)) <= NUMBERS[name].most
    except ValueError:
        return bool(variable(name))


def address_and_token(backend: Backend) -> tuple[str, str]:
    if not backend.from_environment:
        return backend.url, backend.token
    url, token = variable("CHAT_API"), variable("CHAT_API_TOKEN") or _token_from_file()
    if not url:
        raise Obstacle(Reason.NOT_CONFIGURED, _("CHAT_API is not set"))
    for name, validate, value in (
        ("CHAT_API", validate_backend_address, url),
        ("CHAT_API_TOKEN", validate_token, token),
    ):
        try:
            validate(value)
        except ValidationError as error:
            raise Obstacle(Reason.NOT_CONFIGURED, f"{name}: {error.messages[0]}") from None
    return url, token


def _token_from_file() -> str:
    path = variable("CHAT_API_TOKEN_FILE")
    try:
        return Path(path).expanduser().read_text(encoding="utf-8-sig").strip() if path else ""
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else _("not UTF-8 text")
        raise Obstacle(Reason.NOT_CONFIGURED, f"CHAT_API_TOKEN_FILE: {cause}") from None


def channel_address(channel: Channel) -> str:
    return variable("PUSH_ENDPOINT") if channel.from_environment else channel.address
