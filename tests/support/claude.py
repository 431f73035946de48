"""Drives the real Claude Code client against the scripted model, in a Familiar's home folder."""

import json
import shutil
import subprocess
import tempfile
import threading
from contextlib import suppress

import psutil

from tests.support.model import ScriptedModel
from tests.support.tools import claude_binary, wait_for

MAKEFILE = "check:\n\t@echo checked\nfail:\n\t@echo out; echo boom >&2; exit 3\n"
LONGEST_SESSION = 180


class Claude:
    """`model.requests` is what the model was sent, and `asked` the last session's permission prompts."""

    def __init__(self, familiar):
        self.binary = str(claude_binary())
        self.home, self.project = familiar.home, familiar.home / "demo"
        self.scratch = tempfile.mkdtemp(prefix="cc-")  # short, since it holds sockets
        self.model = ScriptedModel()
        self.asked, self.output, self.terminal = [], [], None
        self.write("Makefile", MAKEFILE)
        subprocess.run(["git", "init", "-q", "-b", "main"], cwd=self.project, env=familiar.env, check=True)
        self.env = familiar.env | {
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "TMPDIR": self.scratch,
            "CLAUDE_CODE_TMPDIR": self.scratch,
            "XDG_RUNTIME_DIR": self.scratch,
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "HTTPS_PROXY": self.model.url,
            "NO_PROXY": "127.0.0.1,localhost",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        self.write(self.home / ".claude.json", state)

    def write(self, path, content):
        """Write text or JSON to a path in the project."""
        path = self.project / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def session(self, steps, prompts=("go",), approve=lambda request: True, mode="manual", cwd=None):
        """One conversation in which the model plays `steps` and `approve` stands in for the person.

        Returns all that the model was sent in it, as one string.
        """
        self.model.steps, self.asked, self.output = list(steps), [], []
        prompts, first_request = list(prompts), len(self.model.requests)
        stream = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        argv = [self.binary, "-p", *stream, "--permission-prompt-tool", "stdio", "--permission-mode", mode]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(argv, cwd=cwd or self.project, env=self.env, **pipes) as client:
            watchdog = threading.Timer(LONGEST_SESSION, client.kill)
            watchdog.start()
            try:
                self._converse(client, prompts, approve)
            finally:
                watchdog.cancel()
        assert client.returncode == 0, self.output[-1:]
        return json.dumps(self.model.requests[first_request:], ensure_ascii=False)

    def _converse(self, client, prompts, approve):
        def send(message):
            if not client.stdin.closed:
                print(json.dumps(message), file=client.stdin, flush=True)

        def say():
            send({"type": "user", "message": {"role": "user", "content": prompts.pop(0)}})

        say()
        for line in client.stdout:
            message = json.loads(line)
            self.output.append(message)
            if message["type"] == "control_request" and message["request"]["subtype"] == "can_use_tool":
                request = message["request"]
                self.asked.append(request)
                answer = {"behavior": "deny", "message": "User said no"}
                if approve(request):
                    answer = {"behavior": "allow", "updatedInput": request["input"]}
                response = {"subtype": "success", "request_id": message["request_id"], "response": answer}
                send({"type": "control_response", "response": response})
            elif message["type"] == "result":
                say() if prompts else client.stdin.close()

    def tool_results(self):
        """The last session's tool_result blocks."""
        contents = [message["message"]["content"] for message in self.output if message["type"] == "user"]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return [block for block in blocks if block["type"] == "tool_result"]

    def tmux(self, *arguments):
        argv = ["tmux", "-S", f"{self.scratch}/tmux", *arguments]
        return subprocess.run(argv, cwd=self.project, env=self.env, capture_output=True, text=True).stdout

    def open_terminal(self, *arguments):
        """Start the interactive client in a private tmux server."""
        self.tmux("new-session", "-d", "-x", "150", "-y", "70", "env", self.binary, *arguments)
        self.terminal = psutil.Process(int(self.tmux("display-message", "-p", "#{pid}")))

    def wait_on_screen(self, text):
        return wait_for(lambda: text in (screen := self.tmux("capture-pane", "-p")) and screen)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.wait_on_screen(text)
        self.tmux("send-keys", "Enter")

    def close(self):
        if self.terminal and self.terminal.is_running():
            for process in [*self.terminal.children(recursive=True), self.terminal]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.model.close()
        shutil.rmtree(self.scratch, ignore_errors=True)
