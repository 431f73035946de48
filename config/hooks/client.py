"""The hook command: `python -IS client.py DATA_FOLDER`, with the event on stdin.

It runs before and after every tool call, so the usual path imports almost nothing: `json` and
`socket` would double its cost, and even `os` adds a sixth.
Whatever goes wrong, it prints nothing and exits 0.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import fcntl
import posix
import sys
import time

ROUTE = "/api/hooks/claude-code"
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


def send_event(folder: str, body: bytes, stamp: tuple[str, int, str], deadline: float) -> bytes:
    """The hook's output. `stamp` is what `envelope` takes."""
    remote = posix.environ.get(b"FAMILIAR_URL")
    answer = None if remote else deliver(folder, ROUTE, body, envelope(*stamp), _left(deadline))
    if answer and answer[0] == 200:
        return answer[1]
    sys.path.append(__file__.removesuffix("/config/hooks/client.py"))
    from config.hooks.fallback import fall_back

    return fall_back(folder, body, *stamp, deadline)


def main(folder: str) -> None:
    deadline = time.monotonic() + PATIENCE
    body = read_stdin()
    project_dir = posix.environ.get(b"CLAUDE_PROJECT_DIR", b"").decode(errors="surrogateescape")
    output = send_event(folder, body, (posix.urandom(16).hex(), time.time_ns(), project_dir), deadline)
    if output not in (b"", b"{}"):
        sys.stdout.buffer.write(output)
        sys.stdout.flush()


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    finally:
        posix._exit(0)
