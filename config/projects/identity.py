"""What makes a repository the same one in another folder or on another machine. Standard library only."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from config.errors import FamiliarError
from config.projects.folders import checkout_of, git_root, main_checkout_of
from config.repositories import git_folder

HEADER = "Familiar-Repository"
REMOTE_LENGTH = 200
GIT_SECONDS = 0.25  # a hook may be waiting

_REMOTE_SECTION = re.compile(r'^\s*\[remote\s+"([^"\n]*)"\]([^\n]*(?:\n(?!\s*\[)[^\n]*)*)', re.I | re.M)
_URL_LINE = re.compile(r'^\s*url\s*=\s*(?:"([^"\n]*)"|([^\n#;]*))', re.I | re.M)
_INITIAL_COMMIT = re.compile(r"0+ ([0-9a-f]{40,64}) [^\t]*\tcommit \(initial\)")


class Repository(NamedTuple):
    """A folder as it was found. Of a plain folder, or one that nobody could look at, only `path` is known."""

    path: str = ""  # the main checkout, also for a worktree
    top: str = ""  # the checkout that was asked about
    is_git: bool = False
    remote: str = ""  # as `normalised` gives it
    first_commit: str = ""
    parent: "Repository | None" = None  # the one that has it as a submodule
    local: bool = False  # it is on the server's own disk
    is_hearsay: bool = False  # it was reported with a token that may not change what a project is


NOWHERE = Repository()


def identify(folder: str, launch: str = "", *, local: bool) -> Repository:
    """The repository that a folder is in. Only git's files are read, so the first commit may be missing."""
    return identify_checkout(checkout_of(folder, launch, local=local), local=local)


def identify_checkout(top: str, *, local: bool) -> Repository:
    if not (local and os.path.isabs(top) and os.path.exists(os.path.join(top, ".git"))):
        return Repository(top, top, local=local)
    path = main_checkout_of(top, local=True)
    state = _state_folder(path)
    return Repository(path, top, True, _remote_in(state, path), _initial_commit(state), _parent_of(top), True)


def _state_folder(path: str) -> Path:
    """The worktrees of a bare repository have no main checkout but the repository itself."""
    return git_folder(path) if os.path.exists(os.path.join(path, ".git")) else Path(path)


def _read(path: Path, most: int) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                return file.read(most)
    return ""


def _remote_in(state: Path, path: str) -> str:
    """`origin`, or else the first."""
    urls: dict[str, str] = {}
    for name, section in _REMOTE_SECTION.findall(_read(state / "config", 500_000)):
        if url := _URL_LINE.search(section):
            urls.setdefault(name, (url[1] or url[2] or "").replace("\\\\", "\\"))
    return normalised(urls.get("origin") or next(iter(urls.values()), ""), path)


def normalised(url: str, checkout: str = "") -> str:
    """One spelling of a remote, without credentials: `git@GitHub.com:Ada/Shop.git` is `github.com/ada/shop`.

    A remote that is a folder gives its path, from `checkout` if it is relative.
    """
    url = url.strip().replace("\0", "").removeprefix("file://")
    if not url:
        return ""
    if "://" in url:
        # The last @, since a password may hold an @ or a slash itself.
        host, _, path = url.partition("://")[2].rpartition("@")[2].partition("/")
        host = re.sub(r":\d*$", "", host)
    elif re.match(r"[^/\\]{2,}:", url):  # scp's form; one letter before the colon is a drive
        host, _, path = url.rpartition("@")[2].partition(":")
    else:
        return _without_ending(os.path.realpath(os.path.join(checkout, os.path.expanduser(url))))
    host = re.sub(r"^(?:www|ssh|altssh)\.", "", host.lower())
    path = unquote(re.split(r"[?#]", path)[0]).replace("\0", "").lower().strip("/")
    return _without_ending(f"{host}/{path}")


def _without_ending(remote: str) -> str:
    return remote.removesuffix(".git").rstrip("/\\")[-REMOTE_LENGTH:]


def _initial_commit(state: Path) -> str:
    """A repository that was begun here names its first commit in its log, until git prunes that."""
    found = _INITIAL_COMMIT.match(_read(state / "logs" / "HEAD", 1000))
    return found[1] if found else ""


def _parent_of(top: str) -> Repository | None:
    if not (outer := git_root(os.path.dirname(top))):
        return None
    inside = re.escape(Path(top).relative_to(outer).as_posix())
    is_listed = re.search(
        rf'^\s*path\s*=\s*"?{inside}/?"?\s*$', _read(Path(outer, ".gitmodules"), 500_000), re.M
    )
    return identify_checkout(outer, local=True) if is_listed else None


def with_first_commit(repository: Repository, seconds: float = GIT_SECONDS) -> Repository:
    """Ask git where the files do not tell. A shallow clone does not know, and a long history is slow."""
    if repository.first_commit or not (repository.local and repository.is_git):
        return repository
    state = _state_folder(repository.path)
    if (state / "shallow").exists() or not (state / "HEAD").exists():
        return repository
    import subprocess  # late: most hooks do without it

    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    roots = ["git", "-C", repository.top, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"]
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            roots, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=seconds
        )
        return repository._replace(first_commit=done.stdout.decode(errors="replace").strip()[:64])
    return repository


# Telling a server that cannot see this disk


def as_header(repository: Repository) -> str:
    """Empty outside git. The repository comes first, then each one around it."""
    chain, one = [], repository if repository.is_git else None
    while one:
        chain.append([one.path, one.top, one.remote, one.first_commit])
        one = one.parent
    return quote(json.dumps(chain), safe="/") if chain else ""


def from_header(header: str) -> Repository | None:
    if not header:
        return None
    repository = None
    try:
        for fields in reversed(json.loads(unquote(header))[:8]):
            path, top, remote, first_commit = map(_text, fields)
            repository = Repository(
                path, top, True, without_credentials(remote), first_commit[:64], repository
            )
    except (ValueError, TypeError, KeyError, RecursionError):
        raise FamiliarError("This header is malformed.", HEADER) from None
    return repository


def without_credentials(remote: str) -> str:
    """For a remote that was normalised elsewhere, which is not taken on trust."""
    return remote.rpartition("@")[2].partition("?")[0][-REMOTE_LENGTH:]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value.encode(errors="replace").decode().replace("\0", "")
