"""The client for OpenAI-compatible endpoints, against a loopback server."""

import json
import socket
import socketserver
import threading
from datetime import timedelta

import pytest

from config import llm
from tests.support.endpoint import Endpoint, completion, event_stream

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def server():
    with Endpoint(None) as endpoint:
        yield endpoint


def relayed(raw):
    """A provider's refusal, as OpenRouter passes it on."""
    return json.dumps({"error": {"message": "Provider returned error", "metadata": {"raw": raw}}})


def streamed(server, answer):
    server.answer = lambda request: answer
    return list(llm.stream(llm.Endpoint(server.url, "small", key="key-1"), HELLO))


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (event_stream("How ", "was it?"), "How was it?"),
        (event_stream("<th", "ink>hm", "</thi", "nk>\n\nWell", "?"), "Well?"),
        (event_stream("<tho", "ught>hm</thought>", "Well?"), "Well?"),
        (event_stream({"reasoning_content": "hm"}, "Well?"), "Well?"),
        (event_stream("Use <think>", "</think> tags"), "Use <think></think> tags"),
        (event_stream("\ud83d", "\ude00"), "😀"),
        (
            event_stream(end='data: {"choices":[{"delta":{"content":"a\u2028b"},"finish_reason":"stop"}]}'),
            "a\u2028b",
        ),
        (event_stream("Hi", end="data: ping\r\rdata: [DONE]\r\r"), "Hi"),
        (event_stream(), ""),
        (completion("hm</think>Well?"), "Well?"),
        (completion("<think>never done"), ""),
    ],
)
def test_the_reply_never_shows_the_reasoning(server, answer, text):
    replies = streamed(server, answer)
    assert replies[-1].text == text and all(text.startswith(reply.text) for reply in replies)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (event_stream("Half a", end=""), "cut short"),
        (event_stream("Half a", end='data: {"choi'), "cut short"),
        (event_stream("Half a", end='data: {"error": {"message": "Overloaded"}}\n\n'), "Overloaded"),
        ((402, json.dumps({"error": {"message": "No credit for key-1"}})), "HTTP 402. No credit for …$"),
        ((404, json.dumps({"error": "model not found"})), "model not found"),
        ((429, relayed("Busy upstream")), r"HTTP 429\. Busy upstream$"),
        ((400, relayed(json.dumps({"error": {"message": "Unknown field"}}))), r"HTTP 400\. Unknown field$"),
        ((502, relayed("<html>")), "Provider returned error"),
        ((502, "<html>Bad gateway</html>"), r"HTTP 502\.$"),
        ((200, "<html>"), "not a chat completion"),
        (None, "cannot be reached"),
    ],
)
def test_a_failure_says_why(server, answer, said):
    with pytest.raises(llm.ModelError, match=said):
        streamed(server, answer)


def test_a_rate_limit_says_how_long(server):
    with pytest.raises(llm.ModelError) as raised:
        streamed(server, (429, "Slow down", {"Retry-After": "7"}))
    assert (raised.value.status, raised.value.retry_after) == (429, timedelta(seconds=7))


def test_a_socks_proxy_carries_the_call(server, monkeypatch):
    class Socks(socketserver.BaseRequestHandler):
        """Takes every connection to the test's endpoint, whatever name was asked for."""

        def handle(self):
            for reply in (b"\x05\x00", b"\x05\x00\x00\x01" + bytes(6)):
                self.request.recv(512)
                self.request.sendall(reply)
            with socket.create_connection(server.server_address) as upstream:
                asked = b""
                while not asked.endswith(b"}]}"):
                    asked += self.request.recv(4096)
                upstream.sendall(asked)
                self.request.sendall(upstream.makefile("rb").read())

    server.answer = lambda request: completion("Hi")
    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        for name in ("http_proxy", "HTTP_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("all_proxy", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        assert llm.complete(llm.Endpoint("http://model.invalid/v1", "small", seconds=20), HELLO).text == "Hi"
