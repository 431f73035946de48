"""opencode 1: its settings file, the plugin that stands for hooks, and its database of conversations."""

import json
import os
import re
import shlex
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from config.assistants.adapter import HOOK_SECONDS, Assistant, Hook, exited, peek_json
from config.assistants.calls import ToolCall
from config.assistants.prompts import answer_events, marked, prompt_event, questions_in
from config.assistants.records import Payload, objects_at, spoken, text_at, texts_at, time_at
from config.hooks import events
from config.hooks.events import CommandResult, Event, Reply
from config.install.edits import RULES, SERVER, Edit, Setup, named_folder, own_file_edit, server_edit
from config.install.link import programs_in
from config.nested import value_at

MARK = "Written by `familiar install opencode`"
# The rules are in here because an AGENTS.md of ours would stop opencode reading ~/.claude/CLAUDE.md.
PLUGIN = """\
import { spawnSync } from "node:child_process"

export const Familiar = async ({ directory }) => {
  const parents = new Map(), briefings = new Map(), replies = new Map(), permissions = new Map()
  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id)

  const send = (hook_event_name, id, fields) => {
    const place = { session_id: rootOf(id), agent_id: parents.has(id) ? id : "", cwd: directory }
    const input = JSON.stringify({ hook_event_name, ...place, ...fields })
    const options = { input, timeout: TIMEOUT, encoding: "utf8", windowsHide: true }
    const { stdout } = spawnSync(COMMAND[0], COMMAND.slice(1), options)
    return JSON.parse(stdout || "{}")
  }
  // An error that leaves a handler would stop the tool or the prompt.
  const safely = (handler) => async (input, output) => {
    try { return handler(input, output) } catch {}
  }
  const sendCall = (name, { sessionID, tool, callID }, tool_input, result) =>
    send(name, sessionID, { tool_name: tool, tool_use_id: callID, tool_input, ...result })
  const denial = safely((input, { args }) => sendCall("tool.execute.before", input, args).deny)

  return {
    event: safely(({ event: { type, properties: { sessionID, info } } }) => {
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID)
      if (type === "session.created") permissions.set(info.id, info.permission)
      if (parents.has(sessionID)) return
      if (type === "session.compacted") briefings.set(sessionID, send(type, sessionID).context)
      if (type === "session.idle") {
        send(type, sessionID, { last_assistant_message: replies.get(sessionID) })
        replies.delete(sessionID)
      }
    }),
    "chat.message": safely(({ sessionID }, { message, parts }) => {
      // A resumed session too: opencode does not store the system prompt.
      const start = parents.has(sessionID) ? "subagent.created" : "session.created"
      if (!briefings.has(sessionID)) briefings.set(sessionID, send(start, sessionID).context)
      if (parents.has(sessionID)) return
      const texts = parts.filter((part) => part.type === "text")
      const permission = permissions.get(sessionID)
      const { context: text } = send("chat.message", sessionID, { parts: texts, permission })
      const ids = { id: `${parts.at(-1).id}f`, sessionID, messageID: message.id }
      if (text) parts.push({ ...ids, type: "text", text, synthetic: true })
    }),
    // Joined to the last part, since some models refuse a second system message.
    "experimental.chat.system.transform": safely(({ sessionID }, { system }) => {
      if (!briefings.has(sessionID)) return
      const rules = parents.has(sessionID) ? "" : RULES
      system.push([system.pop(), rules, briefings.get(sessionID)].filter(Boolean).join("\\n\\n"))
    }),
    "experimental.text.complete": safely(({ sessionID }, { text }) => {
      if (!parents.has(sessionID)) replies.set(sessionID, text)
    }),
    "tool.execute.before": async (input, output) => {
      const reason = await denial(input, output)
      if (reason) throw new Error(reason)
    },
    "tool.execute.after": safely((input, output) => {
      const result = { tool_response: output.output ?? output.content, exit: output.metadata?.exit }
      const { context } = sendCall("tool.execute.after", input, input.args, result)
      if (context && output.content) output.content.push({ type: "text", text: context })
      else if (context) output.output += `\\n\\n<familiar>\\n${context}\\n</familiar>`
    }),
  }
}
"""
_PARTS = """
    SELECT message.id AS message_id, message.data AS message, message.time_created, part.data AS part,
        session.id AS session_id, session.parent_id, session.directory, {permission} AS permission
    FROM part JOIN message ON message.id = part.message_id JOIN session ON session.id = message.session_id
    {where}
    ORDER BY message.time_created, message.id, part.id
"""


class Opencode(Assistant):
    name, title, program = "opencode", "opencode", "opencode"
    hooks = {
        "session.created": Hook.START,
        "chat.message": Hook.PROMPT,
        "tool.execute.before": Hook.BEFORE_TOOL,
        "tool.execute.after": Hook.AFTER_TOOL,
        "subagent.created": Hook.SUBAGENT_START,
        "session.idle": Hook.REPLY,
        "session.compacted": Hook.COMPACTION_ALONE,
    }
    reaches_model = (*Assistant.reaches_model, Hook.COMPACTION_ALONE, Hook.SUBAGENT_START)
    shell_tool, folder_argument = "bash", "workdir"
    reading_tools = ("read",)
    editing_tools = ("write", "edit", "multiedit", "apply_patch")
    transcript_pattern = "opencode*.db"

    def folder(self) -> Path:
        return named_folder("XDG_CONFIG_HOME", ".config") / "opencode"

    def edits(self, setup: Setup) -> list[Edit]:
        entry = setup.link.mcp_entry()
        server = {"type": "local", "command": [entry["command"], *entry["args"]]}
        constants = {
            "COMMAND": setup.link.hook_argv(self.name),
            "TIMEOUT": HOOK_SECONDS * 1000,
            "RULES": RULES,
        }
        head = "".join(f"const {name} = {json.dumps(value)}\n" for name, value in constants.items())
        plugin = own_file_edit(
            self.folder() / "plugins" / "familiar.js", MARK, f"// {MARK}\n{head}\n{PLUGIN}"
        )
        return [
            server_edit(self._settings_file(), server, table="mcp", comments=True),
            replace(plugin, programs=_programs_of_plugin),
        ]

    def _settings_file(self) -> Path:
        """It reads both. Ours is the one that has our entry, or else one that exists."""
        files = [self.folder() / name for name in ("opencode.json", "opencode.jsonc")]
        ours = (path for path in files if value_at(peek_json(path, comments=True), "mcp", SERVER))
        return next(ours, None) or next(filter(Path.exists, files), files[0])

    def advice(self, setup: Setup) -> list[str]:
        return ["Restart opencode to use it. Version 2 gets the tools, but does not run this plugin."]

    def write_reply(self, payload: Payload, reply: Reply) -> Payload:
        parts = {"context": reply.context, "message": reply.message, "deny": reply.deny}
        return {name: text for name, text in parts.items() if text}

    def prompted(self, payload: Payload, event: Event) -> Iterator[Event]:
        """The plugin is not told where the conversation is stored. That is the database written last."""
        if event.local and (databases := self.transcripts()):
            event = replace(event, transcript_path=str(max(databases, key=os.path.getmtime)))
        yield prompt_event(event, _unquoted(spoken(objects_at(payload, "parts"))))

    def is_scripted(self, payload: Payload, event: Event) -> bool:
        """`opencode run` begins its conversation with rules against all that would need a person."""
        rules = objects_at(payload, "permission")
        denied = {text_at(rule, "permission") for rule in rules if rule.get("action") == "deny"}
        return not event.agent_id and {"question", "plan_enter", "plan_exit"} <= denied

    def command_result(self, payload: Payload, event: Event, *, failed: bool) -> CommandResult | None:
        return exited(payload["exit"], text_at(payload, "tool_response")) if "exit" in payload else None

    def transcript_folder(self) -> Path:
        return named_folder("XDG_DATA_HOME", ".local/share") / "opencode"

    def recognises(self, record: Payload) -> bool:
        return {"message_id", "part", "directory"} <= record.keys()

    def read_transcript(self, records: Iterable[Payload], envelope: Event) -> Iterator[Event]:
        for message_id, group in groupby(records, lambda record: text_at(record, "message_id")):
            rows = list(group)
            row, parts = rows[0], [row["part"] for row in rows if isinstance(row.get("part"), dict)]
            session_id, parent_id, folder = (
                text_at(row, key) for key in ("session_id", "parent_id", "directory")
            )
            event = replace(
                envelope,
                id=message_id,
                occurred_at=time_at(row, "time_created"),
                session_id=parent_id or session_id,
                agent_id=session_id if parent_id else "",
                cwd=folder,
                launch_folder=folder,
            )
            text = spoken(part for part in parts if part.get("type") == "text")
            if text_at(row, "message", "role") == "user":
                yield from marked(
                    [prompt_event(event, _unquoted(text))], scripted=self.is_scripted(row, event)
                )
            elif not value_at(row, "message", "summary"):  # a compaction's
                yield events.ReplyFinished(**event.origin(), text=text)
            for part in parts:
                state = part.get("state")
                call = ToolCall(text_at(part, "tool"), text_at(part, "callID"), value_at(state, "input"))
                ended = replace(event, occurred_at=time_at(state, "time", "end"))
                if call.tool == "question":
                    answers = [
                        (question, texts_at(state, "metadata", "answers", number))
                        for number, question in enumerate(questions_in(call.arguments))
                    ]
                    yield from answer_events(replace(ended, id=call.id), answers)
                elif self.command_in(call) and text_at(state, "status") == "completed":
                    output = text_at(state, "output").partition("\n\n<familiar>\n")[0]
                    yield self.command_finished(
                        ended, call, exited(value_at(state, "metadata", "exit"), output)
                    )


def open_database(path: Path) -> sqlite3.Connection:
    """Without a WAL file nothing has it open, and reading it the usual way would leave one behind."""
    mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)


def database_records(connection: sqlite3.Connection, session_id: str = "") -> Iterator[Payload]:
    """Each part of each message, as a transcript's record: of one conversation, or of all."""
    where = "WHERE message.session_id = :id" if session_id else ""
    columns = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info('session')")}
    permission = "session.permission" if "permission" in columns else "NULL"
    rows = connection.execute(_PARTS.format(where=where, permission=permission), {"id": session_id})
    for row in rows:
        record = {column[0]: value for column, value in zip(rows.description, row, strict=True)}
        with suppress(ValueError, TypeError, RecursionError):
            record |= {key: json.loads(record[key]) for key in ("message", "part")}
            record["permission"] = json.loads(record["permission"] or "[]")
        yield record


def _unquoted(prompt: str) -> str:
    """`opencode run` puts an argument with spaces in quotes, which would make it someone else's words."""
    quoted = re.fullmatch(r'"((?:\\"|[^"])*+)"', prompt)
    return quoted[1].replace('\\"', '"') if quoted else prompt


def _programs_of_plugin(text: str) -> list[str]:
    with suppress(ValueError):
        if found := re.search(r"^const COMMAND = (.*)", text, re.MULTILINE):
            command = json.loads(found[1])  # a shell's line, until `install` is run again
            return programs_in(command if isinstance(command, str) else shlex.join(command))
    return []
