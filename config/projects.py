"""Which project a folder belongs to. Standard library only.

A checkout is a git root, else the launch folder. A project is a repository, named by its main checkout,
so all its worktrees are one project.
"""

import os
from pathlib import Path, PurePath


def checkout_of(cwd: str, launch: str, *, local: bool, launch_is_certain: bool = True) -> str:
    """Only `local` paths are looked at on disk. A launch folder that was only inferred must contain `cwd`."""
    is_one_folder = cwd == launch or not (cwd and launch)
    launch = tidy(launch or cwd, local=local)
    cwd = launch if is_one_folder else tidy(cwd, local=local)
    launch_root = git_root(launch) if local else ""
    if launch_root and is_inside(cwd, launch_root):
        return launch_root  # a submodule or worktree below it is still governed by its settings
    if local and cwd != launch and (root := git_root(cwd)):
        return root
    return (launch_root or launch) if launch_is_certain or is_inside(cwd, launch) else cwd


def project_of(checkout: str, *, local: bool) -> str:
    """A worktree's `.git` is a file that leads to its repository. Any other checkout is its own project."""
    if not local or not os.path.isabs(checkout):
        return checkout
    try:
        link = Path(checkout, ".git").read_text().removeprefix("gitdir:").strip()
        own = Path(checkout, link)
        common = (own / (own / "commondir").read_text().strip()).resolve()
    except (OSError, ValueError):
        return checkout
    return str(common.parent if common.name == ".git" else common)


def repository_at(folder: str) -> str:
    return project_of(checkout_of(folder, "", local=True), local=True)


def as_typed_in_shell(spelled: str) -> str:
    """A command's `--project`, where a folder may be given from the working one."""
    is_relative = spelled.partition("/")[0] in (".", "..", "~")
    return repository_at(os.path.abspath(os.path.expanduser(spelled))) if is_relative else spelled


def tidy(path: str, *, local: bool) -> str:
    if local and os.path.isabs(path):
        return os.path.realpath(path)
    return os.path.normpath(path) if path else ""


def git_root(folder: str) -> str:
    """Not the home folder, even if it is a repository of dotfiles."""
    while os.path.isabs(folder) and folder != os.path.dirname(folder):
        if os.path.exists(os.path.join(folder, ".git")):
            return "" if is_home(folder) else folder
        folder = os.path.dirname(folder)
    return ""


def is_home(folder: str) -> bool:
    return folder == os.path.realpath(os.path.expanduser("~"))


def is_inside(path: str, folder: str) -> bool:
    return path == folder or PurePath(path).is_relative_to(folder)
