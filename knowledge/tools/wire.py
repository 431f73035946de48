"""What the bridge and `log-event` share in speaking to a server. Standard library only."""

import json
import os
import re
from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote, unquote

from config.errors import FamiliarError
from config.privacy.pause import ignored_folders, is_ignored, is_paused
from config.projects import identity
from config.projects.folders import git_root

ROUTE = "/api/knowledge/"

# The same on each try of one call, so that a retry stores nothing twice.
REQUEST = "Familiar-Request"
# The conversation to use when the arguments name none.
SESSION = "Familiar-Session"
LATEST_SESSION = "latest"
# Claude Code's id for the call, which its PreToolUse hook has announced.
TOOL_USE = "Familiar-Tool-Use"
# The assistant's name, percent-encoded. It also asks for results that fit a context window.
CLIENT = "Familiar-Client"
# The repository that the caller runs in, as `repository_header` gives it.
PROJECT = "Familiar-Project"

# The seconds after which the bridge answers for a consolidation that is still going on.
PATIENCE = 25
UNFINISHED: dict[str, object] = {
    "consolidation_id": None,
    "facts_in": 0,
    "facts_graduated": 0,
    "facts_rejected": 0,
    "entities_created": 0,
    "entities_linked": 0,
    "supersessions": 0,
    "summary": "Consolidation goes on in the background. Nothing is lost, and there is no need to wait.",
    "open_threads": [],
    "skipped": False,
    "skip_reason": None,
    "conflicts": [],
    "provider": None,
    "fallback_reason": None,
    "in_progress": True,
}


# The tools that keep what they are told.
STORING = ("capture_fact", "update_fact", "log_event")


def working_folder() -> str:
    """The folder that the caller's assistant works in; empty if it was deleted."""
    try:
        return os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    except OSError:
        return ""


def refuse_in_ignored(data_folder: Path, places: list[str], *, local: bool = True) -> None:
    if is_ignored(places, ignored_folders(data_folder), local=local):
        raise FamiliarError("Nothing was stored: the person has told Familiar to ignore this folder.")


def refuse_while_paused(data_folder: Path) -> None:
    if is_paused(data_folder):
        raise FamiliarError("Nothing was stored: the person has paused Familiar's recording.")


def repository_header() -> dict[str, str]:
    """Only a git repository counts: a desktop app starts its bridge in a folder that means nothing."""
    if not (root := git_root(working_folder())):
        return {}
    repository = identity.identify_checkout(root, local=True)
    if not repository.remote:
        repository = identity.with_first_commit(repository)
    return {
        PROJECT: quote(repository.path, errors="replace"),
        identity.HEADER: identity.as_header(repository),
    }


def repository_in(headers: Mapping[str, str], *, local: bool) -> identity.Repository:
    """The server looks for itself where it can."""
    reported = identity.from_header(headers.get(identity.HEADER, ""))
    if reported and not local:
        return reported
    folder = reported.top if reported else unquote(headers.get(PROJECT, "")).replace("\0", "")
    return identity.identify_checkout(folder, local=local)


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


class CommandLine(ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(prog=f"familiar {command}", description=description)
        # config.cli has already acted on --data; it is declared here for --help.
        self.add_argument("--data", metavar="DIR", help="the data folder (default: ~/.familiar)")

    def error(self, message: str) -> NoReturn:
        """Not argparse's exit status of 2, with which a hook blocks the person's prompt."""
        raise FamiliarError(f"{message}. See `{self.prog} --help`.")
