import itertools

import pytest

from knowledge.models import Fact

SHOP, WORDS = "/home/user/shop", "Use uv, not pip."


@pytest.fixture
def forbid(call, hook):
    """Captures an instruction in the shop, by default against `pip install`. Gives the tool's result."""

    def capture(content=WORDS, session="told", **arguments):
        hook("SessionStart", session_id=session, cwd=SHOP)
        check = {} if "forbids_edits" in arguments else {"forbids_commands": ["pip install"]}
        return call("capture_fact", content=content, session_id=session, **(check | arguments))

    return capture


@pytest.fixture
def attempt(hook):
    """Whether an action is "stopped", "reminded" or "free". `attempt.told` is what the model then reads."""

    def before(command="pip install x", *, session="new", cwd=SHOP, tool="Bash", **more):
        given = {"command" if tool == "Bash" else "file_path": command}
        output = hook("PreToolUse", session_id=session, cwd=cwd, tool_name=tool, tool_input=given, **more)
        answer = output.get("hookSpecificOutput", {})
        before.told = answer.get("permissionDecisionReason") or answer.get("additionalContext", "")
        return (
            "stopped" if answer.get("permissionDecision") == "deny" else "reminded" if before.told else "free"
        )

    return before


@pytest.fixture
def ran(hook):
    calls = itertools.count()

    def after(command, *, session="past", cwd=SHOP, output="fine"):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": f"call-{next(calls)}"}
        hook("PostToolUse", session_id=session, cwd=cwd, tool_response={"stdout": output}, **call)

    return after


@pytest.fixture
def choose(admin_client):
    """The person saves the form for the newest fact's check. Gives the page that follows."""

    def save(mode, commands="pip install", edits=""):
        url = f"/admin/knowledge/fact/{Fact.objects.latest('pk').pk}/check/"
        form = {"mode": mode, "forbids_commands": commands, "forbids_edits": edits}
        return admin_client.post(url, form, follow=True).content.decode()

    return save
