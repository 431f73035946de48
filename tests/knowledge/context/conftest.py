import subprocess

import pytest

from knowledge.memory.commits import read_new_commits
from knowledge.models import Event, Session
from tests.support.tools import context

BANK, RECIPES = "/home/user/bank", "/home/user/recipes"


@pytest.fixture
def start(hook):
    return lambda cwd=BANK, session="new", source="startup": context(
        hook("SessionStart", session_id=session, cwd=cwd, source=source)
    )


@pytest.fixture
def ask(hook, call):
    def prompt(text, cwd=BANK, session="new"):
        call("recall", query="index")
        return context(hook("UserPromptSubmit", session_id=session, cwd=cwd, prompt=text))

    return prompt


@pytest.fixture
def talk(hook):
    """A conversation of prompts and replies in turn, which nobody ends."""

    def converse(session, *texts, cwd=BANK, at=None):
        for number, text in enumerate(texts):
            name, field = ("Stop", "last_assistant_message") if number % 2 else ("UserPromptSubmit", "prompt")
            if text:
                hook(name, session_id=session, cwd=cwd, **{field: text})
        if at:
            Session.objects.filter(uid=session).update(started_at=at, last_activity_at=at)
            Event.objects.filter(session__uid=session).update(occurred_at=at)

    return converse


@pytest.fixture
def use(hook):
    """What a conversation is given before and after a tool reads or edits a file."""

    def tool(name, path, *, cwd=BANK, session="new", **more):
        call = {
            "session_id": session,
            "cwd": cwd,
            "tool_name": name,
            "tool_input": {"file_path": f"{cwd}/{path}"},
        }
        before = context(hook("PreToolUse", **call, **more))
        return before + context(hook("PostToolUse", **call, **more, tool_response={}))

    return tool


class Checkout:
    def __init__(self, path):
        self.path, self.top = path, str(path)
        path.mkdir()
        self.git("init", "-b", "main")

    def git(self, *arguments):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        environment = {"PATH": "/usr/bin:/bin:/usr/local/bin", "HOME": str(self.path.parent)}
        subprocess.run(
            ["git", *who, *arguments], cwd=self.path, env=environment, check=True, capture_output=True
        )

    def commit(self, message, files=None):
        for name, text in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)
        read_new_commits()


@pytest.fixture
def shop(tmp_path, start):
    """A real repository, in which a conversation has begun."""
    checkout = Checkout(tmp_path / "shop")
    start(checkout.top, "first")
    return checkout
