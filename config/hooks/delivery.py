"""How a hook sends its event, and how any small client finds and calls the local server.

It runs before and after every tool call, so the usual path imports almost nothing: `json` and
`socket` would double its cost, and even `os` adds a sixth.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import fcntl
import posix
import sys
import time

ROUTE = "/api/hooks/"  # and the assistant's name
PATIENCE = 0.6  # seconds for stdin and the server together; spooling has the rest of the second


def local_server(folder: str) -> tuple[str, int] | None:
    """The running server's URL and process id.

    The supervisor locks server.json for as long as it holds the port. So a file that is not
    locked is stale, and whoever listens there now is a stranger.
    """
    try:
        with open(folder + "/server.json", "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                text = file.read().decode()
                return text.split('"')[3], int(text.rpartition(":")[2].strip("} \n"))
    except (OSError, ValueError, IndexError):
        pass
    return None


def deliver(
    folder: str, route: str, body: bytes, headers: dict[str, str], timeout: float = PATIENCE
) -> tuple[int, bytes] | None:
    """POST to the local server as its owner: the status and body, or None if no whole reply came."""
    deadline = time.monotonic() + timeout
    server = local_server(folder)
    if server is None:
        return None
    address = server[0].removeprefix("http://")
    host, _, port = address.rpartition(":")
    connection = _socket.socket(_socket.AF_INET6 if host.startswith("[") else _socket.AF_INET)
    try:
        with open(folder + "/token", "rb") as file:
            token = file.read().strip().decode()
        head = (
            f"POST {route} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
        ) + "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        connection.settimeout(_left(deadline))
        connection.connect((host.strip("[]"), int(port)))
        connection.settimeout(_left(deadline))
        connection.sendall(head.encode() + b"\r\n" + body)
        return _read_reply(connection, deadline)
    except (OSError, ValueError, IndexError):
        return None
    finally:
        connection.close()


def _read_reply(connection: _socket.socket, deadline: float) -> tuple[int, bytes] | None:
    reply = b""
    while True:
        connection.settimeout(_left(deadline))
        chunk = connection.recv(65536)
        if not chunk:
            return None
        reply += chunk
        head, ended, body = reply.partition(b"\r\n\r\n")
        if ended and len(body) >= int(head.partition(b"Content-Length:")[2].split()[0]):
            return int(head.split()[1]), body


def _left(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0.001)


def envelope(event_id: str, sent_at: int, project_dir: str) -> dict[str, str]:
    """The headers that carry what a payload lacks. The folder is in hex, being any bytes at all."""
    return {
        "Familiar-Event": event_id,
        "Familiar-Time": str(sent_at),
        "Familiar-Project-Dir": project_dir.encode(errors="surrogateescape").hex(),
    }


def read_stdin() -> bytes:
    _signal.signal(_signal.SIGALRM, lambda *_: posix._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, PATIENCE)
    body = sys.stdin.buffer.read()
    _signal.setitimer(_signal.ITIMER_REAL, 0)
    return body


def send_event(folder: str, assistant: str, body: bytes, project_dir: str, deadline: float) -> None:
    """Print the server's answer. Without one, the bytes go to the program in fallback.py."""
    event_id, sent_at = posix.urandom(16).hex(), time.time_ns()
    if not posix.environ.get(b"FAMILIAR_URL"):
        headers = envelope(event_id, sent_at, project_dir)
        status, output = deliver(folder, ROUTE + assistant, body, headers, _left(deadline)) or (0, b"")
        if status == 200:
            return print_output(output)
    facts = [folder, assistant, event_id, str(sent_at), project_dir, str(_left(deadline))]
    read_end, write_end = posix.pipe()
    as_stdin = [(posix.POSIX_SPAWN_DUP2, read_end, 0)]
    child = posix.posix_spawn(
        sys.executable, fallback_argv("main", *facts), posix.environ, file_actions=as_stdin
    )
    posix.close(read_end)
    with open(write_end, "wb") as pipe:
        pipe.write(body)
    posix.waitpid(child, 0)


def fallback_argv(function: str, *arguments: str) -> list[str]:
    root = __file__.removesuffix("config/hooks/delivery.py")
    program = f"import sys; sys.path.append(sys.argv[1]); from config.hooks.fallback import {function} as run"
    return [sys.executable, "-IS", "-c", program + "; run(*sys.argv[2:])", root, *arguments]


def print_output(output: bytes) -> None:
    if output != b"{}":
        sys.stdout.buffer.write(output)
        sys.stdout.flush()


def main(folder: str, assistant: str = "", event_name: str = "") -> None:
    """No assistant means Claude Code. `event_name` is for an assistant whose payloads lack it."""
    deadline = time.monotonic() + PATIENCE
    body = read_stdin()
    if event_name:
        body = body.replace(b"{", b'{"hook_event_name": "%b",' % event_name.encode(), 1)
    project_dir = b"" if assistant else posix.environ.get(b"CLAUDE_PROJECT_DIR", b"")
    send_event(
        folder, assistant or "claude-code", body, project_dir.decode(errors="surrogateescape"), deadline
    )
