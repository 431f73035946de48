"""Where `.ci/install-tools` puts the real programs. A test that lacks one fails; it never skips."""

import json
import os
import shutil
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("FAMILIAR_TEST_TOOLS") or ROOT / ".tools")
HOOK_PAYLOADS = ROOT / "tests" / "data" / "hooks"
ASSISTANT_DATA = ROOT / "tests" / "data" / "assistants"


def captured(name):
    """The name and payload of an event that Claude Code sent, for the `hook` fixture."""
    payload = json.loads((HOOK_PAYLOADS / f"{name}.json").read_bytes())
    return payload.pop("hook_event_name"), payload


def context(output):
    """What a hook's output adds to the model's context."""
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def captured_payloads(assistant):
    """What the real client sent, by `EVENT-case`. Copilot's get their event's name, as its hooks give it."""
    captured = json.loads((ASSISTANT_DATA / f"{assistant}-hooks.json").read_bytes())
    return {name: {"hook_event_name": name.partition("-")[0]} | payload for name, payload in captured.items()}


def _installed(pattern):
    for path in sorted(TOOLS.glob(pattern)):
        return path
    raise AssertionError(f"{TOOLS / pattern} is missing. `make test-all` installs it.")


def claude_binary():
    return _installed("node_modules/@anthropic-ai/claude-code-*/claude")


def opencode_binary():
    return _installed("node_modules/opencode-*-*/bin/opencode")


def assistant_program(name):
    return _installed(f"assistants/node_modules/.bin/{name}")


def node_folder():
    return _installed("node/bin/node").parent


def opencode2_binary():
    return _installed("node_modules/@opencode/cli-*-*/bin/opencode")


def database_program(name):
    return _installed(f"postgres/bin/{name}")


def powershell():
    return _installed("newest/bin/pwsh")


def newest_python():
    return _installed("newest/bin/python3.14")


def windows_python():
    return _installed("windows/python/python.exe")


def home_variables(folder):
    """What makes this the home folder, on any system."""
    variables = {"HOME": str(folder)}
    if os.name == "nt":
        variables["USERPROFILE"] = str(folder)
        variables["APPDATA"] = str(Path(folder, "AppData", "Roaming"))
        variables["LOCALAPPDATA"] = str(Path(folder, "AppData", "Local"))
    return variables


def system_variables():
    """The least that a child process needs."""
    if os.name == "nt":
        return {name: os.environ[name] for name in ("PATH", "PATHEXT", "SYSTEMROOT", "TEMP", "USERNAME")}
    return {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}


def chromium_binary():
    for name in (os.environ.get("FAMILIAR_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    raise AssertionError("Chromium is missing. `make test-all` installs it.")


def wait_for(condition, seconds=60):
    """The first true value of `condition()`. The limit only ends a test that is failing anyway."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value
