"""Finding the person's own assistant, to use as a model on their login."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from django.utils.translation import gettext as _

from config.assistants import ASSISTANTS
from config.assistants.isolated.base import AssistantModel, search_path
from config.assistants.isolated.claude_code import ClaudeCodeModel
from config.assistants.isolated.codex import CodexModel
from config.assistants.isolated.copilot import CopilotModel
from config.assistants.isolated.gemini import GeminiModel
from config.assistants.isolated.opencode import OpencodeModel
from config.assistants.isolated.qwen import QwenModel
from config.errors import FamiliarError

__all__ = ["AssistantModel", "assistant_named", "find_model", "installed_models"]

MODELS: dict[str, type[AssistantModel]] = {
    model.client.name: model
    for model in (ClaudeCodeModel, CodexModel, GeminiModel, QwenModel, CopilotModel, OpencodeModel)
}
# The first of these words in a client's name says whose it is.
_VENDORS = {
    "claude": "claude-code",
    "anthropic": "claude-code",
    "codex": "codex",
    "openai": "codex",
    "chatgpt": "codex",
    "gemini": "gemini",
    "qwen": "qwen",
    "copilot": "copilot",
    "opencode": "opencode",
}
_NPM_TARGET = re.compile(r'"%~?dp0%?\\([^"]+)"\s+%\*')


def find_model(assistant: str, command: str = "") -> AssistantModel:
    """That assistant as a model. A `command` that the person named wins, whichever client it runs."""
    if command:
        argv = _argv_of(command)
        return MODELS.get(_client_in(argv), ClaudeCodeModel)(argv, named=command)
    if assistant not in MODELS:
        title = ASSISTANTS[assistant].title if assistant in ASSISTANTS else assistant
        raise FamiliarError(_("%s cannot be asked a question without its tools and history.") % title)
    model = MODELS[assistant](_argv_of(MODELS[assistant].client.program))
    model.require_usable()
    return model


def installed_models() -> list[AssistantModel]:
    """Claude Code comes first."""
    models = []
    for assistant in MODELS:
        with suppress(FamiliarError):
            models.append(find_model(assistant))
    return models


def assistant_named(client: str) -> str:
    """The assistant of the same vendor as a client, such as "codex" for "codex-mcp-client"; or ""."""
    words = re.findall(r"[a-z]+", client.lower())
    return next((_VENDORS[word] for word in words if word in _VENDORS), "")


def _client_in(argv: list[str]) -> str:
    """By the program's name, or by the package or script that a runner such as `npx` is given."""
    for word in argv:
        if not word.startswith("-") and (assistant := assistant_named(Path(word).name)):
            return assistant
        if word.startswith("-") and word not in ("-y", "--yes"):
            break  # what follows an option, such as a model's name, says nothing of the client
    return ""


def _argv_of(command: str) -> list[str]:
    try:
        words = [word.strip('"') for word in shlex.split(command, posix=os.name != "nt")]
    except ValueError:
        words = []
    # A path with a space in it is tried whole, before it is taken for a program and its arguments.
    for program, *arguments in filter(None, ([command], words)):
        if found := shutil.which(os.path.expanduser(program), path=search_path()):
            return [*_without_batch_file(Path(found).absolute()), *arguments]
    raise FamiliarError(_("The command `%s` was not found.") % command)


def _without_batch_file(program: Path) -> list[str]:
    """On Windows npm installs a batch file, which would cut an argument at a line's end or run part of it."""
    if program.suffix.lower() == ".cmd" and (
        found := _NPM_TARGET.search(program.read_text(errors="replace"))
    ):
        target = program.parent.joinpath(*found[1].split("\\"))
        if target.suffix == ".exe":
            return [str(target)]
        return [shutil.which("node", path=search_path(program.parent)) or "node", str(target)]
    return [str(program)]
