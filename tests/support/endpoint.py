"""A loopback HTTP server that answers as a test tells it to, such as an OpenAI-compatible model."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def completion(answer):
    content = answer if isinstance(answer, str) else json.dumps(answer)
    return 200, json.dumps({"choices": [{"message": {"role": "assistant", "content": content}}]})


def event_stream(*deltas, end="data: [DONE]\n\n"):
    """A streamed completion. Each delta is its text, or all of its fields."""
    chunks = ({"choices": [{"delta": {"content": one} if isinstance(one, str) else one}]} for one in deltas)
    events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
    return 200, events + end, {"Content-Type": "text/event-stream"}


class Endpoint(ThreadingHTTPServer):
    """`answer(request)` gives (status, text[, headers]), or None to hang up. Slow ones wait on `released`."""

    daemon_threads = True

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.requests, self.released = answer, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
        self.server.requests.append(request)
        if reply := self.server.answer(request):
            with suppress(ConnectionError):
                self.send_response(reply[0])
                self.send_header("Content-Length", str(len(reply[1].encode())))
                for name, value in dict(*reply[2:]).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply[1].encode())

    do_GET = do_POST
