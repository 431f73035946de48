"""The waiting Stop hook: `python -IS waiter.py DATA_FOLDER`, with the event on stdin.

To wake the conversation it writes the nudge to stderr and exits 75, which the installed command
turns into the client's 2. In every other case it is silent and exits 0. It runs after every turn,
so it imports nothing more until it knows that this project has a live nudge.
"""

import os
import sys

PROJECTS_FILE = "live-projects"
ROUTE = "/api/nudges/waiter"
WAKE = 75
GLANCE_SECONDS = 0.25
HEARTBEAT_SECONDS = 10
RETRY_SECONDS = 1
# The Stop event that started us travels beside us, and may reach the server later than we do.
MOST_REFUSALS_AT_FIRST = 5


def opted_in(folder: str) -> set[str]:
    try:
        with open(os.path.join(folder, PROJECTS_FILE), "rb") as file:
            return set(file.read().decode(errors="replace").split("\n")) - {""}
    except OSError:
        return set()


def _can_be_woken() -> bool:
    """`claude -p` waits for this hook instead of leaving it in the background, and would never end."""
    headless = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
    unattended = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0"
    return not (headless or unattended or os.environ.get("FAMILIAR_URL"))


def _become_sole_waiter(folder: str, session_id: str) -> None:
    """Lock this conversation's byte of a shared file until we end, or raise OSError if it is taken."""
    import fcntl
    import hashlib

    offset = int.from_bytes(hashlib.sha256(session_id.encode()).digest()[:7])
    descriptor = os.open(os.path.join(folder, "waiters.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)


def _client_is_gone(parent: int, seconds: float) -> bool:
    """Wait so long for it. Our parent is a shell that outlives a killed client, but the pipes close."""
    import select

    outputs = select.poll()
    outputs.register(sys.stderr, select.POLLHUP)
    return bool(outputs.poll(seconds * 1000)) or os.getppid() != parent


def _wait(folder: str, project: str, session_id: str) -> str:
    """The nudge, or "" once there is no point in waiting."""
    import json
    import time

    from config.hooks.delivery import deliver

    parent, refusals, rung, ask_at = os.getppid(), 0, 0, 0.0
    question = json.dumps({"session_id": session_id}).encode()
    while not _client_is_gone(parent, GLANCE_SECONDS if rung else 0):
        bell = os.stat(os.path.join(folder, PROJECTS_FILE)).st_mtime_ns
        if bell == rung and time.monotonic() < ask_at:
            continue
        if project not in opted_in(folder):
            break
        rung, pause = bell, RETRY_SECONDS
        status, body = deliver(folder, ROUTE, question, {}, HEARTBEAT_SECONDS) or (0, b"")
        if status == 200:
            if message := json.loads(body)["message"]:
                return str(message)
            refusals, pause = MOST_REFUSALS_AT_FIRST, HEARTBEAT_SECONDS
        elif 400 <= status < 500 and (refusals := refusals + 1) > MOST_REFUSALS_AT_FIRST:
            break
        ask_at = time.monotonic() + pause
    return ""


def main(folder: str) -> int:
    projects, launched_in = opted_in(folder), os.environ.get("CLAUDE_PROJECT_DIR", ".")
    if not projects or (project := os.path.realpath(launched_in)) not in projects or not _can_be_woken():
        return 0
    import json

    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    from config.assistants.claude_code import is_borrowed

    payload = json.loads(sys.stdin.buffer.read())
    if is_borrowed(payload):
        return 0
    session_id = payload["session_id"]
    _become_sole_waiter(folder, session_id)
    message = _wait(folder, project, session_id)
    sys.stderr.buffer.write(message.encode())
    sys.stderr.flush()
    return WAKE if message else 0


if __name__ == "__main__":
    code = 0
    try:
        code = main(sys.argv[1])
    finally:
        os._exit(code)
