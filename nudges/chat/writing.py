"""Writing one reply: ask the model, run the tools that it calls, and ask again.

The calls are stored as they are made. So a reply can pause for a tap, and go on in another process.
"""

import re
import time
from datetime import timedelta
from functools import partial
from itertools import takewhile

from django.utils import timezone
from django.utils.translation import gettext as _

from config import llm
from config.accounts.grants import Scope
from config.privacy.redaction import scrub
from knowledge import reading as knowledge
from nudges import claims
from nudges.chat import memory, prompt
from nudges.chat.drafts import Draft
from nudges.conversation import MARK, NO_REPLY
from nudges.models import Backend, ToolCall, Turn
from nudges.replies import without_mark, without_reasoning
from nudges.tools import servers
from nudges.tools.calls import Runner, store_calls
from nudges.tools.offer import Tool, tools_for, tools_within
from nudges.topics import current_topics, fresh_topics, without_work

MOST_ROUNDS = 8
TOOLS_SHARE_OF_TIME = 0.6  # the rest is for the answer
TOOLS_SHARE_OF_CONTEXT = 0.6
SHRINKING = 0.75
SMALLEST_REQUEST = 700
NO_TOOLS_FOR = timedelta(hours=1)
_ONLY_NO_REPLY = re.compile(r"[\s*`\[(]*no\\?_reply[*`\])]*\s*(?:[.。\n].*)?", re.IGNORECASE | re.DOTALL)


class DroppedError(Exception):
    """The reply was stopped, or its conversation or nudge is gone."""


def write(draft: Draft) -> llm.Reply | None:
    """Write the reply into the draft. Return the model's last answer, or None if a call waits for a tap."""
    started = time.monotonic()
    material = _gather(draft)
    model = _Model(draft, _tools_to_offer(draft), deadline=started + draft.seconds)
    tools_until = started + draft.seconds * TOOLS_SHARE_OF_TIME
    with Runner(draft.grant, model.tools) as runner:
        while True:
            _run_ready_calls(draft, runner, material, tools_until)
            if any(call.state == ToolCall.State.WAITING for call in material.calls):
                return None
            rounds = material.calls[-1].round if material.calls else 0
            may_call = rounds < MOST_ROUNDS and time.monotonic() < tools_until
            reply = model.ask(material, may_call=may_call)
            _require_wanted(draft)
            if reply.hit_limit or reply.was_filtered:  # its calls may be cut off too
                return reply
            if not (reply.calls and may_call):
                _finish_text(draft, material, reply)
                return reply
            material.calls += store_calls(draft.turn, reply, model.tools, rounds + 1)
            _require_wanted(draft)


def _require_wanted(draft: Draft) -> None:
    if draft.progress.ended or not draft.turn.while_held().exists() or not draft.is_wanted():
        raise DroppedError


def _gather(draft: Draft) -> prompt.Material:
    turn, grant, backend = draft.turn, draft.grant, draft.turn.conversation.backend
    recalled = ""
    if not turn.is_nudge:
        if turn.conversation.ended:  # as it was before this message
            memory.tell_start(turn.conversation_id)  # what was recalled long ago may no longer fit the prompt
        if recalled := memory.tell_message(turn, grant):
            turn.while_held().update(recalled=recalled)
    earlier = list(turn.conversation.turns.filter(pk__lt=turn.pk).reverse()[: backend.context_tokens // 16])
    calls = list(turn.calls.filter(superseded=False).select_related("server"))
    if grant.allows(Scope.EVENTS):
        recalled = recalled or turn.recalled
    else:
        # What is stored may have been recalled for someone who sees more.
        for stored in earlier:
            stored.recalled = ""
            stored.message = without_work(stored.message) if stored.is_nudge else stored.message
        for call in calls:
            call.result = "(withheld)" if call.read_events else call.result
    turn.recalled = recalled

    made = ToolCall.objects.filter(turn__in=[turn, *earlier[:3]], had_effect=True).reverse()
    material = prompt.Material(
        persona=backend.persona,
        briefing=knowledge.briefing(grant.domains) if knowledge.briefs_assistants() else "",
        turn=turn,
        earlier=earlier,
        now=timezone.now().astimezone(backend.zone),
        made=[call for call in made if _is_worth_noting(call, turn)],
        calls=calls,
    )
    if turn.origin == Turn.Origin.NUDGE:
        _drop_raised_topics(material)
    return material


def _is_worth_noting(call: ToolCall, turn: Turn) -> bool:
    """Say whether the call belongs to an earlier try or to an unfinished turn."""
    return call.superseded if call.turn_id == turn.pk else call.turn.state != Turn.State.DONE


def _drop_raised_topics(material: prompt.Material) -> None:
    """What the model is not reminded of, it will not raise again."""
    topics = current_topics(material.now, ())
    raised = [topic.text[:60] for topic in set(topics) - set(fresh_topics(topics, material.now))]

    def without_raised(text: str) -> str:
        return "\n".join(line for line in text.split("\n") if not any(topic in line for topic in raised))

    material.briefing = without_raised(material.briefing)
    for turn in material.earlier:
        turn.recalled = without_raised(turn.recalled)


def _tools_to_offer(draft: Draft) -> list[Tool]:
    backend = draft.turn.conversation.backend
    if backend.no_tools_until and backend.no_tools_until > timezone.now():
        return []
    if draft.turn.origin == Turn.Origin.NUDGE:
        servers.list_stale_tools(backend)
    elif servers.stale_servers(backend).exists():  # someone is waiting, so it serves the next message
        claims.start_thread(partial(servers.list_stale_tools, backend))
    return tools_for(backend, draft.grant, is_watched=not draft.turn.is_nudge)


def _run_ready_calls(draft: Draft, runner: Runner, material: prompt.Material, until: float) -> None:
    def show() -> None:
        if not draft.turn.is_nudge:
            draft.show_calls([*superseded, *material.calls])

    superseded = [call for call in reversed(material.made) if call.turn_id == draft.turn.pk]
    if superseded or material.calls:
        show()
    ready = [call for call in material.calls if call.state == ToolCall.State.READY]
    runner.start_servers(ready)
    for call in ready:
        _require_wanted(draft)
        if time.monotonic() > until:
            runner.skip(call, "There is no time left for this call.")
        elif runner.begin(call):
            show()
            runner.run(call)
        show()


def _shown_text(material: prompt.Material, text: str) -> str:
    """Join what the model said before each round of calls with what it says now."""
    said = [call.echo.get("said", "") for call in material.calls] + [text]
    return "\n\n".join(without_mark(part).strip() for part in said if _is_for_the_person(part))


def _is_for_the_person(text: str) -> bool:
    return bool(without_mark(text).strip()) and not _ONLY_NO_REPLY.fullmatch(without_mark(text))


def _may_become_a_mark(text: str) -> bool:
    start = without_mark(text).lstrip(" *`").lower()
    return MARK.startswith(start) or NO_REPLY.lower().startswith(start)


def _finish_text(draft: Draft, material: prompt.Material, reply: llm.Reply) -> None:
    if draft.turn.is_nudge:
        # It may be pushed, so it is given only whole, when its reasoning can be told apart.
        text = without_mark(without_reasoning(reply.text))
        draft.show_text(NO_REPLY if _was_said_in_this_silence(text, material) else text)
    elif reply.text.strip() or (material.calls and not reply.calls):
        draft.show_text(_shown_text(material, reply.text))
    elif reply.calls:
        raise llm.ModelError(_("The model kept calling tools, and gave no answer."))
    else:
        raise llm.ModelError(_("The model's reply was empty."))


def _was_said_in_this_silence(text: str, material: prompt.Material) -> bool:
    def letters(words: str) -> str:
        return "".join(sign for sign in words.casefold() if sign.isalnum()) or words

    unanswered = takewhile(lambda turn: turn.is_nudge, material.earlier)
    said = {letters(turn.reply) for turn in unanswered if turn.is_shown}
    return material.turn.origin == Turn.Origin.NUDGE and letters(scrub(text)) in said


class _Model:
    """Asks the backend's model. A request that it refuses is made smaller or plainer, and sent again."""

    def __init__(self, draft: Draft, tools: list[Tool], *, deadline: float) -> None:
        self.draft, self.tools, self.deadline = draft, tools, deadline
        self.backend = draft.turn.conversation.backend
        self.fitting_tokens = self.backend.fitting_tokens
        self.tool_refusal: llm.ModelError | None = None

    def ask(self, material: prompt.Material, *, may_call: bool) -> llm.Reply:
        while True:
            offered = self._offered() if may_call else []
            messages = self._messages(material, offered)
            shown = self.draft.progress.text
            try:
                reply = self._stream(material, messages, offered)
            except llm.ModelError as error:
                size = prompt.tokens_in(messages) + sum(tool.tokens for tool in offered)
                has_begun = self.draft.progress.text != shown
                if has_begun or not self._adapt(error, material, offered, size):
                    raise
            else:
                self._keep_what_worked(offered)
                return reply

    def _offered(self) -> list[Tool]:
        if self.fitting_tokens is None:
            return self.tools
        return tools_within(self.tools, int(self.fitting_tokens * TOOLS_SHARE_OF_CONTEXT))

    def _messages(self, material: prompt.Material, offered: list[Tool]) -> list[prompt.Message]:
        budget = self.backend.context_tokens
        if self.fitting_tokens:
            budget = min(budget, self.fitting_tokens - sum(tool.tokens for tool in offered))
        if offered:
            about_tools = prompt.WITH_TOOLS
        else:
            about_tools = prompt.LAST_ROUND if material.calls else prompt.WITHOUT_TOOLS
        return prompt.build_prompt(material, about_tools=about_tools, budget=budget)

    def _stream(
        self, material: prompt.Material, messages: list[prompt.Message], tools: list[Tool]
    ) -> llm.Reply:
        claims.free_connection()
        seconds = max(round(self.deadline - time.monotonic()), 1)
        endpoint = llm.Endpoint(self.backend.url, self.backend.model, self.backend.token, seconds)
        fields = {"tools": [tool.definition for tool in tools]} if tools else {}
        reply = llm.Reply("")
        for reply in llm.stream(endpoint, messages, **fields):
            if self.draft.progress.ended:
                raise DroppedError
            if not self.draft.turn.is_nudge and (reply.finish or not _may_become_a_mark(reply.text)):
                self.draft.show_text(_shown_text(material, reply.text))
        return reply

    def _adapt(
        self, error: llm.ModelError, material: prompt.Material, offered: list[Tool], size: int
    ) -> bool:
        """Change what the next request holds. Return whether another is worth sending."""
        if error.is_too_long:
            self.fitting_tokens = int(min(size, self.fitting_tokens or size) * SHRINKING)
            return self.fitting_tokens >= SMALLEST_REQUEST
        if error.is_about_content:
            # A fact that the filter objects to would otherwise make every message fail.
            return _forget_memory(material)
        if offered and not material.calls and (error.is_about_tools or error.status in (400, 422)):
            # It may be only one server's schema that the endpoint does not take.
            has_served = any(tool.server for tool in offered)
            self.tools = [tool for tool in self.tools if has_served and not tool.server]
            self.tool_refusal = error
            return True
        return False

    def _keep_what_worked(self, offered: list[Tool]) -> None:
        learned: dict[str, object] = {"fitting_tokens": self.fitting_tokens}
        if self.tool_refusal:
            learned["tool_trouble"] = self.tool_refusal.message
            if self.tool_refusal.is_about_tools and not self.tools:
                learned["no_tools_until"] = timezone.now() + NO_TOOLS_FOR
        elif offered and not self.draft.turn.is_nudge:
            learned["tool_trouble"] = ""
        if any(getattr(self.backend, name) != value for name, value in learned.items()):
            same_model = {"pk": self.backend.pk, "url": self.backend.url, "model": self.backend.model}
            Backend.objects.filter(**same_model).update(**learned)


def _forget_memory(material: prompt.Material) -> bool:
    """Take what memory gave out of the material. Return whether there was any."""
    turns = [material.turn, *material.earlier]
    had_any = bool(material.briefing) or any(turn.recalled for turn in turns)
    material.briefing = ""
    for turn in turns:
        turn.recalled = ""
    return had_any
