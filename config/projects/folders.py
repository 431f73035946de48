"""Which checkout a folder is in, and how folders are named. Standard library only.

A checkout is a git root, else the launch folder. A worktree stands for its main checkout.
"""

import os
import re
import unicodedata
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath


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


def main_checkout_of(checkout: str, *, local: bool) -> str:
    """A worktree's `.git` is a file that leads to its repository. Any other checkout is a main one."""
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
    return main_checkout_of(checkout_of(folder, "", local=True), local=True)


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


def _on_any_system(path: str) -> PurePath:
    """A hook's path is of its own machine, which need not run the server's system."""
    return PureWindowsPath(path) if re.match(r"[A-Za-z]:[\\/]|\\\\", path) else PurePosixPath(path)


def is_absolute(path: str) -> bool:
    return _on_any_system(path).is_absolute()


def last_name(path: str) -> str:
    return _on_any_system(path).name


def folders_above(path: str) -> list[str]:
    """The path itself, and each folder that it is in."""
    whole = _on_any_system(path)
    return [str(folder) for folder in (whole, *whole.parents)]


def is_project_folder(path: str) -> bool:
    """What is said in the home folder, or in "/" where desktop apps start, is about no project."""
    return is_absolute(path) and bool(last_name(path)) and not is_home(path)


def name_key(name: str) -> str:
    """The same for billing-api, "Billing API", billing_api and /work/BillingAPI.git."""
    name = last_name(name) if is_absolute(name) else name.rstrip("/")
    letters = unicodedata.normalize("NFKD", name.casefold().removesuffix(".git"))
    return re.sub(r"[\s._\-\u0300-\u036f]+", "", letters) or name
