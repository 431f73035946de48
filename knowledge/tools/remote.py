"""What the bridge and `log-event` share in speaking to a server. Standard library only."""

import json
import os
import re

from config.errors import FamiliarError


def remote_url(given: str | None = None) -> str:
    """The address of a server elsewhere, or "" for the local one."""
    url = (given or os.environ.get("FAMILIAR_URL", "")).strip().rstrip("/")
    if url and not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[!-~]*)?", url):
        raise FamiliarError("The server's URL must look like https://familiar.example.org.")
    return url


def bearer(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise FamiliarError("Set FAMILIAR_TOKEN to a token of that server, from `familiar token create`.")
    return f"Bearer {token}"


def refusal(status: int, body: bytes) -> FamiliarError:
    """A route's error as one line that names the field."""
    try:
        faults = json.loads(body).items()
        lines = [str(why) if field == "detail" else f"{field}: {' '.join(why)}" for field, why in faults]
    except (ValueError, AttributeError, TypeError):
        lines = []
    return FamiliarError(
        " ".join(lines)[:2000] or f"The server answered with HTTP {status}. Is that Familiar's address?"
    )
