"""Checking the URLs that people enter, and showing them without their secrets."""

from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


def validate_web_address(url: str) -> None:
    """Unlike Django's URLValidator, accepts the bare host names of home and container networks."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.port != 0
        valid = valid and bool((parts.hostname or "").encode("idna"))
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise ValidationError(_("Enter a full address that starts with http:// or https://."))


def validate_backend_address(url: str) -> None:
    validate_web_address(url)
    if "@" in urlsplit(url).netloc or "?" in url or "#" in url:
        raise ValidationError(_("Leave out any password, “?” and “#”. Secrets go in the token field."))


def origin(url: str) -> str:
    """The part of a URL that is safe to show. In an Apprise URL even the host may be a key."""
    scheme, found, _rest = url.partition("://")
    if scheme in ("http", "https"):
        return f"{scheme}://{urlsplit(url).netloc.rpartition('@')[2]}"
    return f"{scheme}://…" if found else ""
