from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from config.accounts.grants import OWNER
from config.errors import FamiliarError, NotFoundError
from config.hooks.delivery import local_server
from config.management.base import FamiliarCommand
from nudges.api import AttemptSerializer, StatusSerializer
from nudges.environment import variable
from nudges.loop import follow_attempt, refresh_status
from nudges.models import Attempt, Nudge
from nudges.reasons import Reason
from nudges.services import adopt_environment, request_nudge

NONE_YET = "There are no nudges. Add one in the admin (`familiar open`), or set CHAT_API."


class Command(FamiliarCommand):
    help = "Say when each nudge is due and why, or send one now."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["status", "send"])
        parser.add_argument("name", nargs="?", help="the nudge's name; not needed if there is only one")

    def handle(self, *args: Any, action: str, name: str | None, **options: Any) -> None:
        adopt_environment()
        nudges = list(Nudge.objects.after_silence().select_related("backend", "timer"))
        if name is not None:
            names = ", ".join(map(str, nudges))
            if not (nudges := [nudge for nudge in nudges if nudge.name == name]):
                raise NotFoundError(
                    f"No nudge is named {name}. " + (f"There are: {names}." if names else NONE_YET)
                )
        if action == "status":
            self._status(nudges)
        else:
            self._send(_the_one(nudges))

    def _status(self, nudges: list[Nudge]) -> None:
        running = local_server(str(settings.DATA_DIR)) is not None
        for nudge in nudges:
            # The server may have a CHAT_API that this shell lacks.
            reachable = not nudge.backend.from_environment or variable("CHAT_API")
            if not running or (nudge.timer.reason == Reason.UNCHECKED and reachable):
                refresh_status(nudge)
        shown = [
            {"id": nudge.pk, "name": nudge.name, "enabled": nudge.enabled, "backend": nudge.backend.name}
            | StatusSerializer(nudge.timer).data
            for nudge in nudges
        ]
        lines = [_describe(nudge) for nudge in nudges] or [NONE_YET]
        if nudges and not running:
            lines.append(
                "Familiar is not running, so nothing is sent. Start it with `familiar serve --detach`."
            )
        self.report({"running": running, "nudges": shown}, "\n".join(lines))

    def _send(self, nudge: Nudge) -> None:
        attempt = follow_attempt(attempt=request_nudge(nudge=nudge))
        if attempt.outcome not in (Attempt.Outcome.REPLIED, Attempt.Outcome.NO_REPLY):
            raise FamiliarError(f"{attempt.get_outcome_display()}. {attempt.explanation}")
        lines = [attempt.message, attempt.reply or "NO_REPLY"] + [
            f"Push to {delivery}: {delivery.state} {delivery.detail}".rstrip()
            for delivery in attempt.deliveries.all()
        ]
        shown = AttemptSerializer(attempt, context={"grant": OWNER}).data
        self.report(shown, "\n".join(lines))


def _the_one(nudges: list[Nudge]) -> Nudge:
    candidates = [nudge for nudge in nudges if nudge.enabled] or nudges
    if not candidates:
        raise FamiliarError(NONE_YET)
    if len(candidates) > 1:
        raise FamiliarError(f"Name the nudge to send: {', '.join(map(str, candidates))}.")
    return candidates[0]


def _describe(nudge: Nudge) -> str:
    timer = nudge.timer
    if timer.due_at is None:
        return f"{nudge}: none is due. {timer}"
    unanswered = f" Unanswered: {timer.unanswered}." if timer.unanswered else ""
    return f"{nudge}: due {timer.due_at.astimezone(nudge.zone):%Y-%m-%d %H:%M:%S %Z}. {timer}{unanswered}"
