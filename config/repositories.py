"""What a checkout's own files say about it, read without running git. Standard library only."""

from contextlib import suppress
from pathlib import Path


def git_folder(top: str) -> Path:
    """Where git keeps this checkout's state.

    In a worktree or a submodule, `.git` is a file that leads there.
    """
    own = Path(top, ".git")
    with suppress(OSError, ValueError):
        return Path(top, own.read_text(encoding="utf-8").removeprefix("gitdir:").strip())
    return own


def branch_of(top: str) -> str:
    """Empty outside a repository, and on no branch."""
    with suppress(OSError, ValueError):
        head = (git_folder(top) / "HEAD").read_text(encoding="utf-8").strip()
        return head.partition("ref: refs/heads/")[2]
    return ""


def last_move(top: str) -> str:
    """A mark that changes with every commit, pull and switch of branch."""
    marks = []
    for name in ("HEAD", "logs/HEAD"):
        with suppress(OSError):
            status = (git_folder(top) / name).stat()
            marks.append(f"{status.st_mtime_ns}:{status.st_size}")
    return " ".join(marks)
