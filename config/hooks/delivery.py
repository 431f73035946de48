"""How a hook sends its event, and how any small client finds and calls the local server.

It runs before and after every tool call, so it imports little: `http.client` would double a hook's cost,
and `filelock` would multiply it.
"""

import codecs
import io
import os
import socket
import sys
import threading
import time

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

ROUTE = "/api/hooks/"  # and the assistant's name
PATIENCE = 0.6  # seconds for stdin and the server together; spooling has the rest of the second
# Nobody can read bytes that Windows has locked, so those of server.json lie far beyond its end.
LOCKED_FROM, LOCKED_BYTES = 2**20, 2**20


def hold_announcement(file: io.BufferedReader) -> None:
    """The server's half of `local_server`. The system lets go of the lock however the server ends."""
    if sys.platform == "win32":
        os.lseek(file.fileno(), LOCKED_FROM, os.SEEK_SET)
        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, LOCKED_BYTES)
    else:
        fcntl.flock(file, fcntl.LOCK_EX)


def _is_held(file: io.BufferedReader) -> bool:
    """Clients that look at the same moment must not take each other for the server."""
    try:
        if sys.platform == "win32":
            os.lseek(file.fileno(), LOCKED_FROM + threading.get_native_id() % LOCKED_BYTES, os.SEEK_SET)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    return False


def local_server(folder: str) -> tuple[str, int] | None:
    """The running server's URL and process id.

    The server locks server.json for as long as it holds the port. So a file that is not locked is
    stale, and whoever listens there now is a stranger.
    """
    try:
        with open(os.path.join(folder, "server.json"), "rb") as file:
            text = file.read().decode()  # {"url": "http://127.0.0.1:7411", "pid": 123}
            url, pid = text.split('"')[3], int(text.rpartition(":")[2].strip("} \n"))
            return (url, pid) if _is_held(file) else None
    except (OSError, ValueError, IndexError):
        return None


def limiting_token() -> str:
    """The token that this assistant was given in place of the owner's, if any."""
    return os.environ.get("FAMILIAR_TOKEN", "").strip()


def deliver(
    folder: str, route: str, body: bytes, headers: dict[str, str], timeout: float = PATIENCE
) -> tuple[int, bytes] | None:
    """POST to the local server: the status and body, or None if no whole reply came."""
    deadline = time.monotonic() + timeout
    server = local_server(folder)
    if server is None:
        return None
    address = server[0].removeprefix("http://")
    host, _, port = address.rpartition(":")
    try:
        with open(os.path.join(folder, "token"), encoding="utf-8") as file:
            token = limiting_token() or file.read().strip()
        headers = headers | {"Host": address, "Authorization": f"Bearer {token}"}
        headers |= {"Content-Type": "application/json", "Content-Length": str(len(body))}
        lines = [f"POST {route} HTTP/1.0", *(f"{name}: {value}" for name, value in headers.items())]
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as connection:
            connection.settimeout(seconds_until(deadline))
            connection.connect((host.strip("[]"), int(port)))
            connection.settimeout(seconds_until(deadline))
            connection.sendall("\r\n".join(lines).encode() + b"\r\n\r\n" + body)
            return _read_reply(connection, deadline)
    except (OSError, ValueError, IndexError):
        return None


def _read_reply(connection: socket.socket, deadline: float) -> tuple[int, bytes] | None:
    reply = b""
    while True:
        connection.settimeout(seconds_until(deadline))
        chunk = connection.recv(65536)
        if not chunk:
            return None
        reply += chunk
        head, ended, body = reply.partition(b"\r\n\r\n")
        if ended and len(body) >= int(head.partition(b"Content-Length:")[2].split()[0]):
            return int(head.split()[1]), body


def seconds_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.001)


class Parcel:
    """An event on its way from a hook."""

    def __init__(self, assistant: str, body: bytes, project_dir: str, deadline: float) -> None:
        self.assistant, self.body, self.project_dir, self.deadline = assistant, body, project_dir, deadline
        self.id, self.sent_at = os.urandom(16).hex(), time.time_ns()

    def repository(self) -> str:
        """The header for a server that may not look at this disk: another machine's, or under a token."""
        from config.hooks.whereabouts import repository_header  # late: the owner's own hooks do without it

        return repository_header(self.body, self.project_dir)

    def post(self, folder: str) -> tuple[int, bytes]:
        """The local server's answer. The status is 0 if none came in time."""
        repository = self.repository() if limiting_token() else ""
        headers = envelope(self.id, self.sent_at, self.project_dir, self.deadline, repository)
        answer = deliver(folder, ROUTE + self.assistant, self.body, headers, seconds_until(self.deadline))
        return answer or (0, b"")


def envelope(
    event_id: str, sent_at: int, project_dir: str, deadline: float | None, repository: str
) -> dict[str, str]:
    """The headers that carry what a payload lacks. With no `deadline`, nobody waits for the answer."""
    headers = {
        "Familiar-Event": event_id,
        "Familiar-Time": str(sent_at),
        "Familiar-Project-Dir": os.fsencode(project_dir).hex(),  # a folder's name can be any bytes at all
    }
    if repository:
        headers["Familiar-Repository"] = repository
    if deadline is None:
        return headers | {"Familiar-Spooled": "1"}
    gives_up_at = time.time_ns() + int(seconds_until(deadline) * 1e9)
    return headers | {"Familiar-Patience": str(max(gives_up_at - sent_at, 0))}


def read_stdin() -> bytes:
    """End the process if the assistant never closes it. PowerShell puts a byte-order mark in front."""
    watchdog = threading.Timer(PATIENCE, os._exit, [0])
    watchdog.start()
    body = sys.stdin.buffer.read()
    watchdog.cancel()
    return body.removeprefix(codecs.BOM_UTF8)


def send_event(folder: str, parcel: Parcel) -> None:
    """Print the server's answer. Without one, fallback.py takes over."""
    status, output = (0, b"") if os.environ.get("FAMILIAR_URL") else parcel.post(folder)
    if status != 200:
        from config.hooks.fallback import handle_unanswered  # late: it imports far more

        output = handle_unanswered(folder, parcel, status)
    if not output.isascii():
        import json  # late, likewise

        output = json.dumps(json.loads(output)).encode()  # escaped, so that no shell's code page garbles it
    if output != b"{}":
        sys.stdout.buffer.write(output)
        sys.stdout.flush()


def _with_field(body: bytes, name: str, word: str) -> bytes:
    """Add a field to a JSON object without parsing it, if its value is a plain word."""
    if not word.replace("-", "").replace("_", "").isalnum():
        return body
    return body.replace(b"{", f'{{"{name}": "{word}",'.encode(), 1)


def main(folder: str, assistant: str = "", event_name: str = "") -> None:
    """No assistant means Claude Code. `event_name` is for an assistant whose payloads lack it."""
    deadline = time.monotonic() + PATIENCE
    body = _with_field(read_stdin(), "hook_event_name", event_name)
    project_dir = ""
    if not assistant:  # Devin runs Claude Code's hooks too
        project_dir = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("DEVIN_PROJECT_DIR", "")
        body = _with_field(body, "entrypoint", os.environ.get("CLAUDE_CODE_ENTRYPOINT", ""))
    send_event(folder, Parcel(assistant or "claude-code", body, project_dir, deadline))
