"""A server on another machine: its address and token, and forwarding the spool to it.

`install --url` gives each such server a folder, remotes/HOST in the data folder, which its hooks are given
in place of the data folder. A further token for it has remotes/HOST@HASH. Hooks import this module, so it
needs only the standard library until `main`.
"""

import hashlib
import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from config.errors import FamiliarError
from config.folder import data_folder, write_atomically
from config.hooks import spool
from config.hooks.delivery import ROUTE, Parcel, envelope, limiting_token

CONNECTION = "connection"  # one line: export FAMILIAR_URL=… FAMILIAR_TOKEN=…
REFUSED_FOR_GOOD = (400, 413)
ANSWER_SECONDS = 10


class Remote(NamedTuple):
    url: str
    token: str

    def save(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        line = f"export FAMILIAR_URL={shlex.quote(self.url)} FAMILIAR_TOKEN={shlex.quote(self.token)}\n"
        write_atomically(folder / CONNECTION, line)


def is_remotes_folder(folder: Path) -> bool:
    return folder.parent.name == "remotes" and not (folder / "secret_key").exists()


def data_folder_of(folder: Path) -> Path:
    """Where `pause` and the ignored folders are kept, which hold for every server."""
    return folder.parents[1] if is_remotes_folder(folder) else folder


def folder_name_of(url: str) -> str:
    parts = urlsplit(url)
    return re.sub(r"[^\w.-]", "_", f"{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}".lower())


def spool_folder_of(folder: Path, remote: Remote) -> Path:
    """Each server and token has a spool, so no event goes under another's."""
    if is_remotes_folder(folder) and remote == installed_in(folder):
        return folder
    digest = hashlib.sha256(remote.token.encode(errors="replace")).hexdigest()
    return data_folder_of(folder) / "remotes" / f"{folder_name_of(remote.url)}@{digest[:12]}"


def find_remote(folder: Path) -> Remote | None:
    """The server that this folder stands for, else the one that the environment names.

    An assistant that was started with FAMILIAR_TOKEN has that token's rights, and not the installed one's.
    """
    url, token = os.environ.get("FAMILIAR_URL", "").strip(), limiting_token()
    if not is_remotes_folder(folder):
        return Remote(url, token) if url else None
    installed = installed_in(folder)
    is_for_another_server = bool(url) and folder_name_of(url) != folder_name_of(installed.url)
    return Remote(installed.url, token) if token and not is_for_another_server else installed


def installed_in(folder: Path) -> Remote:
    try:
        assignments = shlex.split((folder / CONNECTION).read_text("utf-8"))[1:]
        values = dict(assignment.split("=", 1) for assignment in assignments)
        return Remote(values["FAMILIAR_URL"], values["FAMILIAR_TOKEN"])
    except (OSError, ValueError, KeyError) as error:
        raise FamiliarError(
            f"Cannot read {folder / CONNECTION}. Run `familiar install --url` again."
        ) from error


def forward(folder: Path, remote: Remote, live: Parcel | None = None) -> bytes:
    """Send what waits, in order, up to the `live` event, and return the answer to that."""
    from http.client import HTTPConnection, HTTPException, HTTPSConnection  # late: slow to import

    address = urlsplit(remote.url)
    connect = HTTPSConnection if address.scheme == "https" else HTTPConnection
    connection = connect(address.netloc, timeout=ANSWER_SECONDS)
    for path, entry in spool.entries(folder):
        deadline = live.deadline if live and live.id == entry.id else None
        headers = envelope(entry.id, entry.sent_at, entry.project_dir, deadline, entry.repository)
        headers |= {"Authorization": f"Bearer {remote.token}", "Content-Type": "application/json"}
        route = address.path.rstrip("/") + ROUTE + entry.assistant
        try:
            connection.request("POST", route, json.dumps(entry.payload).encode(), headers)
            response = connection.getresponse()
            body = response.read()
        except (OSError, HTTPException, ValueError):
            break
        if response.status == 200:
            spool.remove(path)
        elif response.status in REFUSED_FOR_GOOD or (response.status == 500 and b"Familiar" in body):
            spool.set_aside(path)
        else:
            break
        if deadline:
            return body if response.status == 200 else b""
    return b""


def main(argv: list[str]) -> None:
    """`familiar forward-spool`, which a hook leaves behind: go on until the server stops taking events."""
    from filelock import FileLock, Timeout

    if not (remote := find_remote(data_folder())):
        return
    folder, oldest = spool_folder_of(data_folder(), remote), None
    with suppress(Timeout), FileLock(folder / "forward.lock", timeout=0):
        while (waiting := spool.waiting(folder)) and waiting[0] != oldest:
            oldest = waiting[0]
            forward(folder, remote)
