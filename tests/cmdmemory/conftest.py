import itertools
import json
import os
import subprocess

import pytest

from cmdmemory.rules.review import review_workspaces

NO_JEST = "sh: 1: jest: not found"


class Shell:
    """Plays Claude Code's hook events for one project."""

    ids = itertools.count()

    def __init__(self, hook, api, folder):
        self.hook, self.api, self.folder = hook, api, folder
        self.transcript = folder.parent / f"{folder.name}.jsonl"
        self.session, self.cwd = folder.name, folder
        (folder / ".git").exists() or (folder / ".git").mkdir(parents=True)

    def send(self, name, command=None, **payload):
        if command is not None:
            self.last_id = payload.setdefault("tool_use_id", f"toolu_{next(self.ids)}")
            payload = {"tool_name": "Bash", "tool_input": {"command": command}} | payload
        common = {
            "cwd": str(self.cwd),
            "session_id": self.session,
            "transcript_path": str(self.transcript),
        }
        output = self.hook(name, **(common | payload))
        review_workspaces()
        return output

    def works(self, command, times=1, stdout="fine", **payload):
        for _ in range(times):
            assert self.send("PostToolUse", command, tool_response={"stdout": stdout}, **payload) == {}

    def fails(self, command, times=1, output=NO_JEST, **payload):
        error = f"Exit code 1\n{output}"
        return [self.send("PostToolUseFailure", command, error=error, **payload) for _ in range(times)][-1]

    def before(self, command, **payload):
        """What the model is told."""
        output = self.send("PreToolUse", command, **payload)
        return output.get("hookSpecificOutput", {}).get("additionalContext", "")

    def decided(self, command, source, times=1, entrypoint="cli", transcript=None):
        """Runs with a permission decision, which only the transcript shows."""
        for _ in range(times):
            call = f"toolu_{next(self.ids)}"
            if source != "user_reject":
                self.works(command, tool_use_id=call)
            use = {"type": "tool_use", "id": call, "name": "Bash", "input": {"command": command}}
            result = {"message": {"content": [{"type": "tool_result", "tool_use_id": call}]}}
            result |= {
                "permissionDecision": {"source": source},
                "entrypoint": entrypoint,
                "cwd": str(self.cwd),
            }
            with (transcript or self.transcript).open("a") as file:
                print(json.dumps({"message": {"content": [use]}}), json.dumps(result), sep="\n", file=file)

    def listed(self, what):
        return self.api.get(f"/api/commands/{what}", {"project": str(self.folder)}).json()["results"]

    def states(self):
        return {rule["rule"]: rule["state"] for rule in self.listed("rules")}

    def path(self, name="settings.json"):
        (self.folder / ".claude").mkdir(exist_ok=True)
        return self.folder / ".claude" / name

    def allowed(self, name="settings.json"):
        path = self.folder / ".claude" / name
        return json.loads(path.read_text()).get("permissions", {}).get("allow", []) if path.exists() else []

    def revoke(self, command, **fields):
        return self.api.post("/api/commands/revoke", {"command": command, "cwd": str(self.folder), **fields})


@pytest.fixture
def make_shell(hook, api, tmp_path):
    return lambda name: Shell(hook, api, tmp_path / name)


@pytest.fixture
def shell(make_shell):
    return make_shell("我的 project")


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(
        ["git", *identity, *arguments], cwd=folder, env=env, check=True, capture_output=True, text=True
    ).stdout
