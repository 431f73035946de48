"""Claude Code as the model, with the person's own login."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from knowledge.language.usage import ProviderError
from knowledge.options import current

# No hooks, MCP servers, project files, tools or transcript: the call must not be recorded as a conversation.
ISOLATED = ("--safe-mode", "--strict-mcp-config", "--tools", "", "--no-session-persistence")
CONTEXT_TOKENS = 50_000
# A login service starts with a bare PATH.
USUAL_FOLDERS = ("~/.local/bin", "~/.claude/local", "/opt/homebrew/bin", "/usr/local/bin")
NOT_FOR_THE_CHILD = ("FAMILIAR_", "CHAT_API", "PUSH_", "DJANGO_", "CLAUDECODE", "CLAUDE_PROJECT_DIR")


def check() -> float:
    _command()
    return current().intelligence.cli.timeout_ms / 1000


def context_tokens() -> int:
    return CONTEXT_TOKENS


def ask(instructions: str, question: str, schema: dict[str, Any]) -> Any:
    options = current().intelligence.cli
    argv = [*_command(), "-p", *ISOLATED, "--output-format", "json", "--json-schema", json.dumps(schema)]
    argv += ["--system-prompt", instructions, "--model", options.model]
    variables = settings.ENV.ENVIRON | {"CLAUDE_CODE_MAX_RETRIES": "1"}
    environment = {name: value for name, value in variables.items() if not name.startswith(NOT_FOR_THE_CHILD)}
    try:
        with tempfile.TemporaryDirectory(prefix="familiar-model-") as empty:
            # The facts go on stdin, since any user of the machine can read a command line.
            done = subprocess.run(
                argv,
                input=question.encode(),
                capture_output=True,
                cwd=empty,
                env=environment,
                timeout=options.timeout_ms / 1000,
            )
    except subprocess.TimeoutExpired:
        raise _failure(options.command, _("timed out after %d ms.") % options.timeout_ms) from None
    except (OSError, ValueError) as error:
        raise _failure(options.command, _("could not be run: %s") % error) from error
    return _structured_output(done, options.command)


def _structured_output(done: subprocess.CompletedProcess[bytes], command: str) -> Any:
    try:
        result = json.loads(done.stdout)
    except (ValueError, RecursionError):
        result = None
    if isinstance(result, list) and result:  # with `verbose` set, every message is printed
        result = result[-1]
    if not isinstance(result, dict):
        complaint = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise _failure(command, _("exited with %d and no answer.") % done.returncode + f" {complaint}")
    if done.returncode or result.get("is_error"):
        raise _failure(command, _("failed: %s") % (result.get("result") or result.get("subtype"),))
    if "structured_output" not in result:
        raise _failure(command, _("gave no structured answer."))
    return result["structured_output"]


def _failure(command: str, what: str) -> ProviderError:
    return ProviderError(f"`{command}` {what}")


def _command() -> list[str]:
    command = current().intelligence.cli.command
    path = os.pathsep.join([os.environ.get("PATH", os.defpath), *map(os.path.expanduser, USUAL_FOLDERS)])
    try:
        words = shlex.split(command)
    except ValueError:
        words = []
    # A path with a space in it is tried whole, before it is taken for a program and its arguments.
    for program, *arguments in filter(None, ([command], words)):
        if found := shutil.which(os.path.expanduser(program), path=path):
            return [os.path.abspath(found), *arguments]
    raise ProviderError(_("The command `%s` was not found.") % command)
