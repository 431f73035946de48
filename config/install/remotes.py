"""Servers on other machines. Each has a private folder for its token and its own spool."""

import re
import shlex
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from config.errors import FamiliarError
from config.install.link import CONNECTION, Link
from config.store.files import write_atomically

# Linked to the data folder's, so that `pause` and the ignored folders hold for every server.
SHARED_FILES = ("paused", "config.json")


def remote_link(url: str) -> Link:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"[\s@?#]", url):
        raise FamiliarError("Give the server's address, such as https://familiar.example.org.", "--url")
    name = re.sub(r"[^\w.-]", "_", f"{parts.netloc}{parts.path.rstrip('/')}".lower())
    return Link(settings.DATA_DIR / "remotes" / name, remote=True)


def has_token(link: Link) -> bool:
    return (link.folder / CONNECTION).is_file()


def save_remote(*, url: str, token: str) -> None:
    if not re.fullmatch(r"[!-~]+", token):
        raise FamiliarError("That is not a token. Make one on the server: `familiar token create`.")
    folder = remote_link(url).folder
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    exports = f"export FAMILIAR_URL={shlex.quote(url.rstrip('/'))} FAMILIAR_TOKEN={shlex.quote(token)}\n"
    write_atomically(folder / CONNECTION, exports)
    for name in SHARED_FILES:
        with suppress(FileExistsError):
            (folder / name).symlink_to(Path("..", "..", name))


def known_links() -> list[Link]:
    """The local server, then each remote one."""
    saved = sorted(settings.DATA_DIR.glob(f"remotes/*/{CONNECTION}"))
    return [Link(settings.DATA_DIR), *(Link(path.parent, remote=True) for path in saved)]
