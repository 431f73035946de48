"""The nudges' part in erasing."""

import json
import re
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from config.privacy.erasing import Keeper, Plan
from config.privacy.phrases import ERASED
from config.privacy.places import in_batches
from nudges.conversation import declines, title_from
from nudges.models import Attempt, ChatConversation, LiveConversation, Nudge, ToolCall, Turn
from nudges.models.chat import SESSION_PREFIX
from nudges.topics import ABOUT_WORK, asks_about, without_work

_RECORD_ID = re.compile(r'"(?:id|fact_id)": "([^"\\]+)"')


class NudgeKeeper(Keeper):
    names = {
        LiveConversation: gettext_lazy("open conversations"),
        ChatConversation: gettext_lazy("chat conversations"),
        Turn: gettext_lazy("chat messages"),
        ToolCall: gettext_lazy("tool calls in the chat"),
        Nudge: gettext_lazy("nudges and reminders"),
    }

    def select(self, plan: Plan) -> None:
        plan.delete_all(LiveConversation.objects.filter(project__in=plan.folders))
        for ids in in_batches(plan.conversations):
            plan.delete_all(LiveConversation.objects.filter(session_id__in=ids))
            chats = [name.removeprefix(SESSION_PREFIX) for name in ids]
            plan.delete_all(ChatConversation.objects.filter(pk__in=chats))
            plan.delete_all(Attempt.objects.filter(conversation__in=chats))
            plan.delete_all(Nudge.objects.reminders().filter(conversation__in=chats))

    def follow(self, plan: Plan) -> None:
        for session_id, text in plan.emptied:
            if text:
                _empty_copies(plan, session_id, text)
        for key, chat_id in Turn.objects.exclude(recalled="").values_list("pk", "conversation"):
            if SESSION_PREFIX + chat_id in plan.reminded:
                plan.overwrite(Turn, [key], recalled="")
        if not plan.redaction:
            _follow_into_questions(plan)
            _follow_into_replies(plan)
            _follow_into_tools(plan)


def _follow_into_questions(plan: Plan) -> None:
    """A question about unfinished work quotes its conversation, in pieces that a search may not find."""
    sources = plan.conversations | {session_id for session_id, _text in plan.emptied}
    for rows in (Turn.objects.filter(origin=Turn.Origin.NUDGE), Attempt.objects.all()):
        for key, message in rows.filter(message__contains=ABOUT_WORK).values_list("pk", "message"):
            if asks_about(message, sources):
                plan.overwrite(rows.model, [key], message=plan.rewrite(without_work(message, ERASED)))


def _follow_into_replies(plan: Plan) -> None:
    """Empty each reply whose message, nudge or tool gave the model a record that goes, in whatever words."""
    if not plan.gone:
        return
    given: set[int] = set()
    for session_id, at in plan.prompted:
        turns = Turn.objects.filter(conversation=session_id.removeprefix(SESSION_PREFIX), asked_at=at)
        given.update(turns.values_list("pk", flat=True))
    for key, result in ToolCall.objects.filter(server_name="").values_list("turn", "result"):
        if not plan.gone.isdisjoint(_records_in(result)):
            given.add(key)
    for keys in in_batches(plan.holding(Turn, "message")):
        given.update(Turn.objects.filter(pk__in=keys, origin=Turn.Origin.NUDGE).values_list("pk", flat=True))
    for keys in in_batches(given - plan.spared[Turn] - plan.deleted[Turn]):
        for turn in Turn.objects.filter(pk__in=keys):
            for column in ("reply", "kept_reply"):
                if _says_something(text := getattr(turn, column)):
                    plan.overwrite(Turn, [turn.pk], **{column: ERASED})
                    plan.restated.add((SESSION_PREFIX + turn.conversation_id, text))
    for keys in in_batches(plan.holding(Attempt, "message")):
        replies = Attempt.objects.filter(pk__in=keys).values_list("pk", "reply")
        plan.overwrite(Attempt, [key for key, text in replies if _says_something(text)], reply=ERASED)


def _says_something(reply: str) -> bool:
    return reply not in ("", ERASED) and not declines(reply)


def _records_in(result: str) -> list[str]:
    """The ids in what one of memory's tools answered. That is JSON, but it may have been cut short."""
    return _RECORD_ID.findall(result)


def _follow_into_tools(plan: Plan) -> None:
    """Delete the reminders and calls that make no sense without the words, or that restate them."""
    for keys in in_batches(plan.holding(Nudge, "message", "look_up")):
        plan.delete_all(Nudge.objects.reminders().filter(pk__in=keys))
    # The model put a message into its own words for each call, so a search for the words cannot find those.
    for keys in in_batches(plan.holding(Turn, "message", "reply")):
        calls = ToolCall.objects.filter(turn__in=keys)
        plan.overwrite(ToolCall, calls.values_list("pk", flat=True), arguments={}, result=ERASED, echo={})
    erased_whole = [key for key, values in plan.changed[Turn].items() if values.get("message") == ERASED]
    for keys in in_batches(erased_whole):
        made = ToolCall.objects.filter(turn__in=keys).values("reminder")
        plan.delete_all(Nudge.objects.filter(pk__in=made))
    # What memory's tools found may quote any conversation, shortened beyond recognition.
    if plan.conversations or plan.emptied or plan.target.facts or plan.target.project:
        found = ToolCall.objects.filter(server_name="", had_effect=False, tool="recall").exclude(result="")
        for key, result in found.values_list("pk", "result"):
            # The ids stay, so that a later erase can still tell what the reply was written from.
            ids = [{"id": uid} for uid in _records_in(result) if uid not in plan.gone]
            if result not in (ERASED, left := json.dumps(ids, ensure_ascii=False)):
                plan.overwrite(ToolCall, [key], result=left)
    for keys in in_batches(plan.deleted[Nudge]):
        plan.delete_all(Turn.objects.filter(nudge__in=keys, origin=Turn.Origin.REMINDER))


def _empty_copies(plan: Plan, session_id: str, text: str) -> None:
    """Empty the chat's copies of a message that memory erases."""
    chat_id = session_id.removeprefix(SESSION_PREFIX)
    turns = Turn.objects.filter(conversation=chat_id)
    live = LiveConversation.objects.filter(session_id=session_id)
    copies: list[tuple[QuerySet[Any], str, str]] = [
        (turns, "message", text),
        (turns, "reply", text),
        (turns, "kept_reply", text),
        (Attempt.objects.filter(conversation=chat_id), "reply", text),
        (live, "reply", text),
        (live, "title", title_from(text)),
        (ChatConversation.objects.filter(pk=chat_id), "title", title_from(text)),
    ]
    for rows, column, copy in copies:
        keys = rows.filter(**{column: copy}).values_list("pk", flat=True)
        plan.overwrite(rows.model, keys, **{column: ERASED})
