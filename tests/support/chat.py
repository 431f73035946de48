"""Loopback stand-ins for a chat gateway and a push service."""

import json
import os
import threading
from base64 import urlsafe_b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import time
from types import SimpleNamespace
from urllib.parse import unquote

import http_ece
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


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


class Model(Loopback):
    """An OpenAI-compatible endpoint that streams `reply`. While `flowing` is clear, it stalls half way."""

    def __init__(self):
        super().__init__()
        self.reply, self.flowing, self.refusal, self.ending = "Nice to hear.", threading.Event(), None, True
        self.flowing.set()

    @property
    def prompts(self):
        return [json.loads(request.body)["messages"] for request in self.requests]

    def answer(self, request):
        if self.refusal:
            return request.reply(**self.refusal)
        reply = self.reply
        first, second = (
            event({"choices": [{"delta": {"content": half}}]})
            for half in (reply[: len(reply) // 2], reply[len(reply) // 2 :])
        )
        request.reply(first, content_type="text/event-stream")
        self.flowing.wait()
        if self.ending:
            request.wfile.write(second + b"data: [DONE]\n\n")

    def __exit__(self, *args):
        self.flowing.set()
        super().__exit__(*args)
