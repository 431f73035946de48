import os
import subprocess
from itertools import count

import pytest

from tests.knowledge.conftest import call, tell  # noqa: F401
from tests.support.tools import context


def git(folder, *arguments):
    settings = ["user.name=Test", "user.email=test@example.org", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(
        ["git", "-C", folder, *options, *arguments], env=environment, check=True, capture_output=True
    )


def begin(folder, remote=""):
    """A repository with two commits, the first of which no other has."""
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", f"Begin {os.urandom(4).hex()}")
    git(folder, "commit", "--allow-empty", "-m", "Go on")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def clone(source, folder, remote=None, *options):
    """`remote` takes the place of the source's path; "" leaves the clone without one."""
    git(source, "clone", *options, source.as_uri(), folder)
    if remote is not None:
        git(folder, "remote", *(["set-url", "origin", remote] if remote else ["remove", "origin"]))
    return folder


@pytest.fixture
def briefing(hook):
    """What a new conversation in a folder is told."""
    numbers = count()
    return lambda folder: context(hook("SessionStart", session_id=f"s{next(numbers)}", cwd=str(folder)))


@pytest.fixture
def teach(briefing, tell):  # noqa: F811
    def teach_in(folder, fact):
        briefing(folder)
        tell(fact, project=str(folder))
        return folder

    return teach_in
