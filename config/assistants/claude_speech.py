"""What the person and the assistant said to each other, in Claude Code's prompts and transcripts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from config.assistants.calls import ToolCall
from config.assistants.prompts import (
    Question,
    answer_events,
    prompt_event,
    questions_in,
    remark_event,
    split_answer,
    without_notes,
)
from config.assistants.records import Payload, as_text, objects_at, text_at
from config.hooks.events import Event, Occasion, PromptSubmitted, ReplyFinished, Skipped
from config.nested import value_at

# `claude -p`, and Python programs. Editors such as Zed come through the TypeScript SDK.
_SCRIPTS = ("sdk-cli", "sdk-py")
# Neither the person nor the assistant talking to them wrote these.
_NOT_SPOKEN = ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage")
_CLIENT_TEXT = re.compile(r"\s*(?:<(?:local-command-|bash-|task-notification)|\[Request interrupted)")
_INVOCATION = re.compile(r"\s*<command-(?:name|message)>")
# Commands that the client carries out itself. A skill's record begins with <command-message> instead.
_LOCAL_COMMAND = re.compile(r"\s*<command-name>[^<]*</command-name>\n +<command-message>")
# On "clear context", the client sends the assistant's own plan as the first prompt of a new conversation.
_PLAN, _PLAN_FEEDBACK = "Implement the following plan:\n", "\nUser feedback on this plan: "
_REFUSAL = re.compile(
    r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was denied)"
    r"[^\n]*the user said:\n"
)
_CHAT_ABOUT_IT = "The user wants to clarify these questions."


def is_script(entry_point: str) -> bool:
    return entry_point in _SCRIPTS or entry_point.endswith("-action")


def prompt_events(event: Event, prompt: str) -> Iterator[PromptSubmitted]:
    """A prompt as it was typed: a skill's invocation is `/name arguments`."""
    words = without_notes(prompt)
    if words.startswith(_PLAN):
        plan, _, feedback = words.partition(_PLAN_FEEDBACK)
        yield prompt_event(event, plan, typed=False)
        if feedback.strip():
            yield remark_event(
                replace(event, id=f"{event.id}:feedback"), feedback, Occasion.ANSWER, "the plan"
            )
    elif _INVOCATION.match(words) and (name := _between(words, "command-name")):
        yield prompt_event(event, f"/{name.removeprefix('/')} {_between(words, 'command-args')}".strip())
    else:
        yield prompt_event(event, prompt)


def said_in(record: Payload, event: Event) -> Iterator[Event]:
    """The message that a record holds, if it holds one."""
    if any(map(record.get, _NOT_SPOKEN)) or record.get("toolUseResult"):
        return
    if text_at(record, "attachment", "type") == "queued_command":
        yield from _typed_in_mid_turn(record["attachment"], event)
    elif record.get("type") in ("user", "assistant"):
        content = value_at(record, "message", "content")
        if not isinstance(content, str | list):
            yield Skipped(**event.origin(), what="the message has no content")
        elif record["type"] == "assistant":
            if text := _text_of(content):
                yield ReplyFinished(**event.origin(), text=text)
        elif _is_from_person(record) and not any("tool_use_id" in block for block in objects_at(content)):
            yield from _prompts_in(content, event)


def said_about(call: ToolCall, result: Payload, record: Payload, event: Event) -> Iterator[Event]:
    """What the person answered to a call, or typed while refusing or approving it."""
    if result.get("is_error") and (words := _words_of_refusal(call, result, record)):
        yield remark_event(event, words, Occasion.REFUSAL, _name_of(call))
    elif call.tool == "AskUserQuestion":
        yield from answer_events(event, _answers(call, record.get("toolUseResult")))
    elif text_at(record, "permissionDecision", "source").startswith("user_"):
        words = _text_of(value_at(record, "message", "content"))
        if words:
            yield remark_event(event, words, Occasion.MID_TURN, _name_of(call))


def _typed_in_mid_turn(queued: Payload, event: Event) -> Iterator[Event]:
    if text_at(queued, "commandMode") in ("", "prompt") and _is_from_person(queued):
        for prompt in _prompts_in(queued.get("prompt"), event):
            yield replace(prompt, occasion=Occasion.MID_TURN)


def _is_from_person(message: Payload) -> bool:
    return text_at(message, "origin", "kind") in ("", "human") and not message.get("isMeta")


def _prompts_in(content: Any, event: Event) -> Iterator[PromptSubmitted]:
    text = _text_of(content)
    if text and not _LOCAL_COMMAND.match(text):
        yield from prompt_events(event, text)


def _text_of(content: Any) -> str:
    blocks = [text_at(block, "text") for block in objects_at(content) if block.get("type") == "text"]
    texts = map(without_notes, [content] if isinstance(content, str) else blocks)
    return "\n\n".join(text for text in texts if text and not _CLIENT_TEXT.match(text))


def _between(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def _words_of_refusal(call: ToolCall, result: Payload, record: Payload) -> str:
    """Older clients mark a refusal only by its wording, which an MCP server's error could copy."""
    report = as_text(result.get("content"))
    opening = _REFUSAL.match(report)
    if not opening or (call.tool.startswith("mcp__") and not record.get("toolDenialKind")):
        return ""
    words = text_at(record, "userFeedback") or report[opening.end() :]
    return "" if words.startswith(_CHAT_ABOUT_IT) else words.strip()


def _name_of(call: ToolCall) -> str:
    return "the plan" if call.tool == "ExitPlanMode" else call.in_brief()


def _answers(call: ToolCall, outcome: Any) -> Iterator[tuple[Question, list[str]]]:
    holder = outcome if objects_at(outcome, "questions") else call.arguments
    for asked, question in zip(objects_at(holder, "questions"), questions_in(holder), strict=True):
        answer = text_at(outcome, "answers", question.text)
        notes = text_at(outcome, "annotations", question.text, "notes")
        if answer == "(notes only)":
            answer = ""
        yield question, [*(split_answer(answer, question) if asked.get("multiSelect") else [answer]), notes]
