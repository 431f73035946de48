"""Loopback stand-ins for a chat gateway, a push service and a model, and a handle on a real tool server."""

import json
import os
import socket
import subprocess
import sys
import threading
from base64 import urlsafe_b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from time import time
from types import SimpleNamespace
from urllib.parse import unquote

import http_ece
import psutil
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.support.tools import wait_for


def event(document):
    return f"data: {json.dumps(document)}\n\n".encode()


def delta(text):
    return event({"type": "content_block_delta", "delta": {"text": text}})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = {"method": self.command, "path": self.path, "headers": self.headers, "body": self.body}
        self.server.requests.append(SimpleNamespace(**seen))
        with suppress(OSError):
            self.server.routes.get(self.path, self.server.answer)(self)

    do_GET = do_POST = serve

    def reply(self, body=b"", status=200, content_type="application/json", **headers):
        """The body ends with the connection, so a route can go on writing."""
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())


class Loopback(ThreadingHTTPServer):
    """`routes[path] = lambda request: request.reply(...)` overrides the usual answer."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.routes, self.closed = [], {}, threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        request.reply(status=201)

    def hang(self, request):
        self.closed.wait()

    def __exit__(self, *args):
        self.closed.set()
        self.shutdown()
        self.server_close()


class Gateway(Loopback):
    """Speaks proactive-nudge's protocol. `nudges` holds each send as (time, conversation, message)."""

    def __init__(self, now=time):
        super().__init__()
        self.now, self.settings, self.chats, self.nudges = now, {}, {}, []
        self.reply = "How did it go?"

    def say(self, text="hello", *, ago=0, role="user", chat="c1"):
        message = {"role": role, "content": text, "timestamp": round((self.now() - ago) * 1000)}
        self.chats.setdefault(chat, []).append(message)
        return message["timestamp"] / 1000

    def answer(self, request):
        chat = unquote(request.path.removeprefix("/conversations/"))
        if request.path == "/settings":
            request.reply({"push": self.settings})
        elif request.path == "/conversations":
            request.reply(
                [{"id": id, "updated_at": said[-1]["timestamp"]} for id, said in self.chats.items()]
            )
        elif request.path == "/gateway/send":
            self.say(self.reply, role="assistant", chat=self.take(request))
            request.reply(delta(self.reply), content_type="text/event-stream")
        elif chat in self.chats:
            request.reply({"id": chat, "messages": self.chats[chat]})
        else:
            request.reply(status=404)

    def take(self, request, store=True):
        sent = json.loads(request.body)
        if store:
            self.say(sent["message"], chat=sent["conversation_id"])
        self.nudges.append((self.now(), sent["conversation_id"], sent["message"]))
        return sent["conversation_id"]


class PushService(Loopback):
    """A push endpoint, and also a Web Push service together with its one subscribed device."""

    def __init__(self):
        super().__init__()
        self.key, self.auth = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        point = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.keys = {
            name: urlsafe_b64encode(value).decode().rstrip("=")
            for name, value in (("p256dh", point), ("auth", self.auth))
        }

    @property
    def pushed(self):
        return [json.loads(self._plain(request)) for request in self.requests]

    def _plain(self, request):
        if request.headers.get("Content-Encoding") == "aes128gcm":
            return http_ece.decrypt(request.body, private_key=self.key, auth_secret=self.auth)
        return request.body


def calls(*asked, said=""):
    """For `Model.script`: a reply that calls tools, each given as the end of its name and its arguments."""
    return SimpleNamespace(asked=asked, said=said)


class Model(Loopback):
    """An OpenAI-compatible endpoint. It answers with what is next in `script`, and then with `reply`.

    A step is a text, `calls(...)`, a refusal as a dict, or a function of the request that gives one of these.
    While `flowing` is clear, a text stalls half way.
    """

    def __init__(self):
        super().__init__()
        self.reply, self.flowing, self.refusal, self.ending = "Nice to hear.", threading.Event(), None, True
        self.script, self.finish = [], None
        self.flowing.set()

    @property
    def asked(self):
        return [json.loads(request.body) for request in self.requests]

    @property
    def prompts(self):
        return [asked["messages"] for asked in self.asked]

    @property
    def offered(self):
        """The names of the tools in the last request."""
        return [tool["function"]["name"] for tool in self.asked[-1].get("tools", [])]

    @property
    def results(self):
        """The tools' results in the last request."""
        return [message["content"] for message in self.prompts[-1] if message["role"] == "tool"]

    def answer(self, request):
        step = self.script.pop(0) if self.script else self.refusal or self.reply
        if callable(step):
            step = step(json.loads(request.body))
        if isinstance(step, dict):
            request.reply(**step)
        elif isinstance(step, str):
            self._say(request, step)
        else:
            self._call(request, step)

    def _say(self, request, text):
        halves = text[: len(text) // 2], text[len(text) // 2 :]
        request.reply(
            event({"choices": [{"delta": {"content": halves[0]}}]}), content_type="text/event-stream"
        )
        self.flowing.wait()
        if self.ending:
            last = {"delta": {"content": halves[1]}, "finish_reason": self.finish}
            request.wfile.write(event({"choices": [last]}) + b"data: [DONE]\n\n")

    def _call(self, request, step):
        offered = [tool["function"]["name"] for tool in json.loads(request.body).get("tools", [])]
        deltas = [{"content": step.said}]
        for index, (ending, arguments) in enumerate(step.asked):
            name = next((name for name in offered if name.endswith(ending)), ending)
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            start = {"index": index, "id": f"call_{len(self.requests)}_{index}", "function": {"name": name}}
            rest = [{"index": index, "function": {"arguments": piece}} for piece in (text[:5], text[5:])]
            deltas += [{"tool_calls": [piece]} for piece in (start, *rest)]
        stream = b"".join(event({"choices": [{"delta": one}]}) for one in deltas)
        end = event({"choices": [{"delta": {}, "finish_reason": self.finish or "tool_calls"}]})
        request.reply(stream + end + b"data: [DONE]\n\n", content_type="text/event-stream")

    def __exit__(self, *args):
        self.flowing.set()
        super().__exit__(*args)


class Todos:
    """The folder of a `todo_server.py`, and what it has been asked."""

    def __init__(self, folder, todos="Renew the passport (due today)"):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "calls").touch()
        (folder / "todos").write_text(todos, encoding="utf-8")
        self.command = [sys.executable, "-P", str(Path(__file__).with_name("todo_server.py")), str(folder)]

    @property
    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]

    @property
    def processes(self):
        """The server and all that it has started."""
        running = psutil.process_iter(["cmdline"])
        return [process for process in running if str(self.folder) in (process.info["cmdline"] or ())]

    @contextmanager
    def over_http(self, token, path="mcp"):
        """Run the server on a free port, and give its address."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]

        def is_listening():
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        with subprocess.Popen([*self.command, str(port), token, path], env={}) as server:
            try:
                wait_for(is_listening)
                yield f"http://127.0.0.1:{port}/{path}"
            finally:
                server.kill()
