"""The page at /chat/: the list of conversations, one conversation, and a phone's way in."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import wraps
from pathlib import Path
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse, HttpResponseNotModified
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from config.accounts.tokens import digest
from config.errors import NotFoundError
from nudges import reminders
from nudges.chat import phones, turns
from nudges.chat.markdown import to_html, to_plain
from nudges.models import Backend, ChatConversation, ToolCall, Turn

View = Callable[..., HttpResponse]

WORKER = Path(__file__).parents[1] / "static" / "nudges" / "service-worker.js"
PAGE = 40
NEW_STRETCH = timedelta(minutes=20)


def chat_page(view: View) -> View:
    """Open the page only to the owner, or to a phone that was let in."""

    @never_cache
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: str) -> HttpResponse:
        phone = phones.phone_of(request)
        if not phone and not admin.site.has_permission(request):
            return render(request, "nudges/chat/locked.html", status=403)
        response = view(request, **arguments)
        response["Content-Security-Policy"] = "img-src 'self'; object-src 'none'; base-uri 'none'"
        if phone:
            phones.remember_phone(response, request.COOKIES[phones.COOKIE])
        return response

    return guarded


@require_GET
@never_cache
def log_in(request: HttpRequest) -> HttpResponse:
    code = request.GET.get("code", "").strip().rpartition("code=")[2]  # a whole link may be pasted
    secret = phones.redeem_phone_link(code=code, user_agent=request.headers.get("User-Agent", ""))
    if not secret and not phones.phone_of(request):
        return render(request, "nudges/chat/locked.html", {"used": True}, status=403)
    response = redirect("chat")
    if secret:
        phones.remember_phone(response, secret)
    return response


@require_GET
@chat_page
def service_worker(request: HttpRequest) -> HttpResponse:
    """Serve it from here, since a worker's scope is its own folder."""
    return HttpResponse(WORKER.read_bytes(), content_type="text/javascript")


@require_http_methods(["GET", "POST"])
@chat_page
def conversation_list(request: HttpRequest) -> HttpResponse:
    backends = list(Backend.objects.filter(kind=Backend.Kind.CHAT))
    if request.method == "POST":
        chosen = [backend for backend in backends if str(backend.pk) == request.POST.get("backend")]
        return redirect(turns.start_conversation(backend=chosen[0], reuse_empty=True) if chosen else "chat")
    spoken = Turn.objects.filter(conversation=OuterRef("pk"), state=Turn.State.DONE)
    last = spoken.exclude(reply__icontains="NO_REPLY").exclude(reply="").order_by("-id")
    chats = ChatConversation.objects.annotate(last=Subquery(last.values(start=Left("reply", 200))[:1]))
    wanted = _wanted(request)
    found = list(chats[: wanted + 1])

    def context() -> dict[str, Any]:
        from nudges.channels.web_push import public_key  # late: it brings the cryptography library

        rows = [(chat, to_plain(chat.last or "")) for chat in found[:wanted]]
        more = len(found) > wanted and wanted + PAGE
        return {"rows": rows, "more": more, "backends": backends, "public_key": public_key}

    return _live(request, "list", [(chat.pk, chat.title, chat.last, chat.unread) for chat in found], context)


@require_http_methods(["GET", "POST"])
@chat_page
def reminder_list(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with suppress(NotFoundError, ValueError):  # it has come meanwhile, which the list then shows
            reminders.cancel_reminder(reminder_id=int(request.POST.get("cancel", "")[:18]))
        return redirect("chat-reminders")
    coming = list(reminders.coming_reminders())
    state = [(reminder.pk, reminder.remind_at) for reminder in coming]
    return _live(request, "reminders", state, lambda: {"reminders": coming})


@require_GET
@chat_page
def conversation(request: HttpRequest, pk: str) -> HttpResponse:
    try:
        chat = turns.find_conversation(pk)
    except NotFoundError as error:
        return render(request, "nudges/chat/gone.html", {"reason": error.message}, status=404)
    turns.mark_read(conversation=chat)
    wanted = _wanted(request)
    found = list(chat.turns.defer("recalled").reverse()[: wanted + 1])
    shown = [(turn, turns.written_so_far(turn)) for turn in found[:wanted][::-1] if turn.is_shown]
    calls = ToolCall.objects.filter(turn__in=[turn for turn, _text in shown])

    def context() -> dict[str, Any]:
        rows = _rows(shown, list(calls.defer("echo")))
        return {"chat": chat, "rows": rows, "more": len(found) > wanted and wanted + PAGE}

    state = [(turn.pk, turn.holder, turn.state, turn.message, text) for turn, text in shown]
    return _live(request, "conversation", (state, list(calls.values_list("pk", "state"))), context)


def _rows(shown: list[tuple[Turn, str]], calls: list[ToolCall]) -> list[dict[str, Any]]:
    said = [turn for turn, _text in shown if turn.origin != Turn.Origin.REMINDER]
    rows, previous = [], None
    for turn, text in shown:
        is_under_way = turn.state in (Turn.State.WRITING, Turn.State.WAITING)
        rows.append(
            {
                "turn": turn,
                "calls": [call for call in calls if call.turn_id == turn.pk],
                "html": to_html(text),
                "error": turn.error and _(turn.error),
                "dated": turn.is_nudge or previous is None or turn.asked_at - previous > NEW_STRETCH,
                "can_retry": said[-1:] == [turn] and not turn.is_nudge and not is_under_way,
            }
        )
        previous = turn.asked_at
    return rows


def _wanted(request: HttpRequest) -> int:
    show = request.GET.get("show", "")
    return max(int(show), PAGE) if show.isdecimal() and len(show) < 7 else PAGE


def _live(
    request: HttpRequest, name: str, state: object, context: Callable[[], dict[str, Any]]
) -> HttpResponse:
    """Render the page, unless its script has this version. The script polls, which holds no thread."""
    version = digest(repr(state))[:16]
    if request.headers.get("Familiar-Version") == version:
        return HttpResponseNotModified()
    owner = admin.site.has_permission(request)
    return render(request, f"nudges/chat/{name}.html", {**context(), "version": version, "owner": owner})
