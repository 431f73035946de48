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
GLANCE_SECONDS = 0.5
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


def _session_lock(folder: str, session_id: str) -> str:
    import hashlib

    return os.path.join(folder, "waiters", hashlib.sha256(session_id.encode()).hexdigest()[:32])


def _wait(folder: str, project: str, session_id: str) -> str:
    """The nudge, or "" once there is no point in waiting."""
    import json
    import time

    import psutil

    from config.hooks.delivery import deliver
    from config.server.children import is_running

    ancestors = psutil.Process().parents()  # our own parent is a shell, which outlives a killed client
    refusals, rung, ask_at = 0, 0, 0.0
    question = json.dumps({"session_id": session_id}).encode()
    while all(map(is_running, ancestors)):
        bell = os.stat(os.path.join(folder, PROJECTS_FILE)).st_mtime_ns
        if bell == rung and time.monotonic() < ask_at:
            time.sleep(GLANCE_SECONDS)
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
    import site

    site.main()  # the libraries, which -S left out
    sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    from filelock import FileLock

    from config.assistants.claude_code import is_borrowed

    payload = json.loads(sys.stdin.buffer.read())
    if is_borrowed(payload):
        return 0
    session_id = payload["session_id"]
    lock = _session_lock(folder, session_id)
    with FileLock(lock, timeout=0):  # fails if this conversation has a waiter already
        message = _wait(folder, project, session_id)
        if os.name == "posix":  # on Windows, filelock deletes it
            os.unlink(lock)
    sys.stderr.buffer.write(message.encode())
    sys.stderr.flush()
    return WAKE if message else 0


if __name__ == "__main__":
    code = 0
    try:
        code = main(sys.argv[1])
    finally:
        os._exit(code)
