"""A scripted stand-in for the Anthropic Messages API.

Each request that offers tools consumes one step; with no steps left it says "done".
A step is: "shell command" | {"tool": name, "input": {...}} | {"text": str}
| {"status": 401, "type": "authentication_error"} | [steps sent in one turn]
| a callable taking the request body and returning a step.
"""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ScriptedModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps, self.requests, self.headers = [], [], []
        self.ids = itertools.count(1)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def next_step(self, body):
        last = json.dumps(body["messages"][-2:])
        if "detailed summary of" in last:  # a compaction request
            return {"text": "<summary>mock summary</summary>"}
        if not self.steps or (not body.get("tools") and not self.is_plain(self.steps[0])):
            return {"text": "done"}
        step = self.steps.pop(0)
        return step(body) if callable(step) else step

    @staticmethod
    def is_plain(step):
        return isinstance(step, dict) and ("status" in step or "text" in step)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def send(self, status, data, content_type="application/json"):
        raw = (data if isinstance(data, str) else json.dumps(data)).encode()
        try:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(raw)))
            self.end_headers()
            self.wfile.write(raw)
        except (BrokenPipeError, ConnectionResetError):
            pass

    def do_GET(self):
        self.send(404, {})

    def do_CONNECT(self):
        self.send(403, {})  # as the clients' proxy, this keeps them off the network

    def do_POST(self):
        mock = self.server
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if "count_tokens" in self.path or "messages" not in body:
            return self.send(200, {"input_tokens": 100})
        mock.requests.append(body)
        mock.headers.append(str(self.headers))
        step = mock.next_step(body)
        if isinstance(step, dict) and "status" in step:
            error = {"type": step.get("type", "api_error"), "message": "mock error"}
            return self.send(step["status"], {"type": "error", "error": error})
        blocks = [self.block(s) for s in (step if isinstance(step, list) else [step])]
        stop = "tool_use" if any(b["type"] == "tool_use" for b in blocks) else "end_turn"
        message = {
            "id": f"msg_{next(mock.ids):04d}",
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {"input_tokens": 100, "output_tokens": 10},
        }
        if not body.get("stream"):
            return self.send(200, {**message, "content": blocks, "stop_reason": stop})
        events = [{"type": "message_start", "message": message}]
        for i, b in enumerate(blocks):
            if b["type"] == "text":
                start, delta = {**b, "text": ""}, {"type": "text_delta", "text": b["text"]}
            else:
                start = {**b, "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(b["input"])}
            events += [
                {"type": "content_block_start", "index": i, "content_block": start},
                {"type": "content_block_delta", "index": i, "delta": delta},
                {"type": "content_block_stop", "index": i},
            ]
        events += [
            {
                "type": "message_delta",
                "delta": {"stop_reason": stop, "stop_sequence": None},
                "usage": {"output_tokens": 10},
            },
            {"type": "message_stop"},
        ]
        self.send(
            200,
            "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events),
            "text/event-stream",
        )

    def block(self, step):
        if isinstance(step, str):
            step = {"tool": "Bash", "input": {"command": step, "description": "Run a command"}}
        if "text" in step:
            return {"type": "text", "text": step["text"]}
        return {
            "type": "tool_use",
            "id": f"toolu_{next(self.server.ids):04d}",
            "name": step["tool"],
            "input": step["input"],
        }
