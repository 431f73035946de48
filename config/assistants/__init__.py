"""The assistants. A new one is one module here, and one line in the table.

Hooks and `log-event` import them all, so they import neither Django nor any other library.
"""

from config.assistants.adapter import Assistant
from config.assistants.claude_code import ClaudeCode
from config.assistants.claude_desktop import ClaudeDesktop
from config.assistants.codex import Codex
from config.assistants.copilot import Copilot
from config.assistants.cursor import Cursor
from config.assistants.gemini import Gemini
from config.assistants.opencode import Opencode
from config.assistants.qwen import Qwen
from config.assistants.windsurf import Windsurf

ASSISTANTS: dict[str, Assistant] = {
    assistant.name: assistant
    for assistant in (
        ClaudeCode(),
        ClaudeDesktop(),
        Codex(),
        Copilot(),
        Cursor(),
        Gemini(),
        Opencode(),
        Qwen(),
        Windsurf(),
    )
}
