"""Drives the real Codex, Gemini CLI, opencode, Qwen Code and Copilot CLI against a scripted model.

Each has its telemetry and update checks off, and the model as its proxy, which refuses every tunnel.
A step is a shell command, or `(tool, arguments)` for the offered tool whose name ends so, or a function
that makes one from the request. A subagent that is given the task SUBTASK plays `subagent_steps`.
"""

import itertools
import json
import subprocess
import threading
from http.server import ThreadingHTTPServer

from tests.support import model
from tests.support.tools import TOOLS, assistant_program, node_folder, opencode_binary

LONGEST_SESSION = 240
SUBTASK = "Look around, as a subagent"


def is_subagents(body):
    """In the main conversation's requests, the task is only an argument of the assistant's call."""
    messages = body.get("messages") or body.get("input") or body.get("contents") or []
    prompts = [json.dumps(message) for message in messages if message.get("role") == "user"]
    return any(SUBTASK in prompt and "functionResponse" not in prompt for prompt in prompts)


class Client:
    """The model speaks Chat Completions, unless a client has its own `answer`."""

    def __init__(self, familiar, project="demo"):
        self.home, self.project = familiar.home, familiar.home / project
        self.steps, self.requests, self.ids = [], [], itertools.count(1)
        self.subagent_steps, self.subagent_requests = [], []
        self.reply, self.refusal, self.headers = "All done.", "", []  # a refusal is sent with status 400
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.client, self.url = self, f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        (self.home / "tmp").mkdir(exist_ok=True)
        self.env = familiar.env | {
            "PATH": f"{node_folder()}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "TMPDIR": str(self.home / "tmp"),
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1,localhost",
            "DO_NOT_TRACK": "1",
            # Most of a short session is Node compiling the client, which then starts itself a second time.
            "NODE_COMPILE_CACHE": str(TOOLS / "node-cache"),
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "QWEN_CODE_NO_RELAUNCH": "true",
        }
        subprocess.run(["git", "init", "-q", "-b", "main", self.project], env=self.env, check=True)
        self.configure()

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def session(self, steps, prompt="go", options=()):
        """One conversation. Returns all that the model was sent in it, as one string."""
        self.steps, self.requests = list(steps), []
        done = subprocess.run(
            [*self.argv(), *options, prompt],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=LONGEST_SESSION,
        )
        self.output = done.stdout + done.stderr
        assert (done.returncode, self.steps) == (0, []), self.output
        return json.dumps(self.requests, ensure_ascii=False)

    def next_call(self, offered, body):
        """A request that offers no tools is a side job, such as a title, and takes no step."""
        steps = self.steps
        if is_subagents(body):
            steps = self.subagent_steps
            self.subagent_requests.append(body)
        if not (offered and steps):
            return None
        step = steps.pop(0)
        step = step(body) if callable(step) else step
        ending, arguments = self.shell(step) if isinstance(step, str) else step
        return min((name for name in offered if name.endswith(ending)), key=len, default=ending), arguments

    def shell(self, command):
        return "bash", {"command": command, "description": "Run a command"}

    def answer(self, path, body):
        message, reason = {"role": "assistant", "content": self.reply}, "stop"
        if call := self.next_call([tool["function"]["name"] for tool in body.get("tools") or []], body):
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            calls = [{"index": 0, "id": f"call_{next(self.ids)}", "type": "function", "function": function}]
            message, reason = {"role": "assistant", "tool_calls": calls}, "tool_calls"
        usage = {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10}
        reply = {"id": f"reply_{next(self.ids)}", "created": 1, "model": "mock", "usage": usage}
        if not body.get("stream"):
            return reply | {"choices": [{"index": 0, "message": message, "finish_reason": reason}]}
        deltas = [{"delta": message, "finish_reason": None}, {"delta": {}, "finish_reason": reason}]
        return [*(reply | {"choices": [{"index": 0, **delta}]} for delta in deltas), "[DONE]"]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()


class Codex(Client):
    def configure(self):
        self.env["MOCK_KEY"] = "dummy"
        settings = f"""\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.mock]
name = "mock"
base_url = "{self.url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
"""
        self.write(".codex/config.toml", settings)

    def argv(self):
        return [
            assistant_program("codex"),
            "exec",
            "--dangerously-bypass-hook-trust",
            "-s",
            "danger-full-access",
        ]

    def shell(self, command):
        return "exec_command", {"cmd": command}

    def answer(self, path, body):
        offered = {
            inner.get("name", ""): {"namespace": tool["name"]} if "tools" in tool else {}
            for holder in (body, *body["input"])  # newer models are given their tools as input
            for tool in holder.get("tools") or []
            for inner in tool.get("tools", [tool])
        }
        number = next(self.ids)
        text = {"type": "output_text", "text": self.reply}
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": [text]}
        if call := self.next_call(offered, body):
            item = {"type": "function_call", "call_id": f"call_{number}", "name": call[0]}
            item |= {"arguments": json.dumps(call[1]), **offered.get(call[0], {})}
            if isinstance(call[1], str):  # a script or a patch
                item |= {"type": "custom_tool_call", "input": call[1]}
        response = {"id": f"resp_{number}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


class Gemini(Client):
    def configure(self):
        self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.url}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", "// The person's own note\n" + json.dumps(settings, indent=2))
        self.write(".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def argv(self):
        return [assistant_program("gemini"), "--yolo", "-p"]

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def answer(self, path, body):
        if "countTokens" in path:
            return {"totalTokens": 10}
        offered = [
            one["name"] for tool in body.get("tools", []) for one in tool.get("functionDeclarations", [])
        ]
        call = self.next_call(offered if "stream" in path else [], body)
        part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": self.reply}
        reply = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        return [reply] if "stream" in path else reply


class Opencode(Client):
    def configure(self):
        self.env |= {
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "npm_config_offline": "true",
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"mock": {}},
            "options": {"baseURL": f"{self.url}/v1", "apiKey": "dummy"},
        }
        settings = {"model": "mock/mock", "share": "disabled", "provider": {"mock": provider}}
        self.write(".config/opencode/opencode.json", settings)

    def argv(self):
        return [opencode_binary(), "run"]


class Qwen(Client):
    def configure(self):
        self.env |= {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_MODEL": "mock"}
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},
        }
        self.write(".qwen/settings.json", settings)

    def argv(self):
        return [assistant_program("qwen"), "--yolo", "-p"]

    def shell(self, command):
        return "run_shell_command", {"command": command, "is_background": False}


class Copilot(Client):
    def configure(self):
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.url}/v1",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "mock",
        }

    def argv(self):
        return [assistant_program("copilot"), "--allow-all-tools", "-p"]


CLIENTS = {"codex": Codex, "gemini": Gemini, "opencode": Opencode, "qwen": Qwen, "copilot": Copilot}


class _Handler(model.Handler):
    def do_POST(self):
        client = self.server.client
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        client.requests.append(body)
        client.headers.append(str(self.headers))
        if client.refusal:
            return self.send(400, {"error": {"code": 400, "message": client.refusal}})
        answer = client.answer(self.path, body)
        if isinstance(answer, dict):
            return self.send(200, answer)
        lines = (one if isinstance(one, str) else json.dumps(one) for one in answer)
        self.send(200, "".join(f"data: {line}\n\n" for line in lines), "text/event-stream")
