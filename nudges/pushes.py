"""Pushing replies. A push that fails is tried again by itself, and never causes another nudge."""

import logging
from datetime import datetime, timedelta
from uuid import uuid4

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from config.errors import FamiliarError
from config.hooks.delivery import local_server
from nudges.channels import pusher_for
from nudges.channels.base import Expired, Notification, PushFailed, Refused
from nudges.chat.markdown import to_plain
from nudges.claims import Claim, free_connection, wait_until
from nudges.environment import channel_address, variable
from nudges.models import Attempt, Channel, ChatConversation, Delivery
from nudges.timing import back_off

logger = logging.getLogger(__name__)

PUSHED_CHARACTERS = 200
GIVE_UP_AFTER = timedelta(hours=24)
LONGEST_BACK_OFF = timedelta(minutes=30)
# A push that comes this long after its nudge no longer belongs to it, and must mind quiet hours itself.
PROMPT = timedelta(minutes=10)


def queue_deliveries(attempt: Attempt) -> None:
    switched_on = Channel.objects.filter(enabled=True)
    if _chat_of(attempt) is None:
        switched_on = switched_on.filter(phone=None)  # a phone was let in for the chat alone
    channels = [channel for channel in switched_on if channel_address(channel)]
    Delivery.objects.bulk_create(
        Delivery(attempt=attempt, channel=channel, channel_name=channel.name) for channel in channels
    )


def deliver_reply(held: Claim) -> None:
    wait_until(held.run_at)
    delivery = Delivery.objects.select_related("attempt__nudge", "channel").filter(pk=held.pk).first()
    if delivery is None:
        return
    channel, attempt, now = delivery.channel, delivery.attempt, timezone.now()
    # "Send now" overrides the switch and the snooze, and so does the push that follows straight on it.
    asked_for = attempt.manual and not delivery.tries and now - (attempt.finished_at or now) < PROMPT
    if channel is None or not channel.enabled:
        _end(held, Delivery.State.FAILED, detail=_("the channel was removed or switched off"))
    elif not attempt.reply:
        _end(held, Delivery.State.FAILED, detail=_("the conversation was deleted"))
    elif not attempt.nudge.enabled and not asked_for:
        _end(held, Delivery.State.FAILED, detail=_("the nudge was switched off"))
    elif now - attempt.started_at > GIVE_UP_AFTER:
        _end(held, Delivery.State.FAILED, detail=delivery.detail or _("too late to push"))
    elif (opening := _next_opening(attempt, channel, now, asked_for=asked_for)) > now:
        held.release(opening)
    else:
        _try(delivery, channel, held)


def send_test_push(*, channel: Channel) -> None:
    if channel.paused:
        raise FamiliarError(_("The service asked for a pause. Try again later."))
    page = _whole_address("/chat/", channel) if channel.phone_id else ""
    body = _("This is a test from Familiar. Notifications work.")
    try:
        _push(channel, _notification(body, uuid4().hex, page))
    except PushFailed as error:
        raise FamiliarError(_("The push failed: %(cause)s") % {"cause": error}) from None


def _next_opening(attempt: Attempt, channel: Channel, now: datetime, *, asked_for: bool) -> datetime:
    snoozed_until = None if asked_for else attempt.nudge.snoozed_until
    opening = max(now, channel.paused_until or now, snoozed_until or now)
    return opening if opening - attempt.started_at < PROMPT else attempt.nudge.quiet.next_opening(opening)


def _try(delivery: Delivery, channel: Channel, held: Claim) -> None:
    tries, attempt, chat = delivery.tries + 1, delivery.attempt, _chat_of(delivery.attempt)
    page = _whole_address(chat.get_absolute_url(), channel) if chat else ""
    body = (to_plain(attempt.reply) or attempt.reply)[:PUSHED_CHARACTERS]
    try:
        _push(channel, _notification(body, f"nudge-{attempt.pk}", page))
    except Refused as error:
        _end(held, Delivery.State.FAILED, tries=tries, detail=str(error))
    except PushFailed as error:
        pause = max(error.pause or timedelta(0), back_off(tries, longest=LONGEST_BACK_OFF))
        held.release(timezone.now() + pause, tries=tries, detail=str(error))
    else:
        _end(held, Delivery.State.DELIVERED, tries=tries, detail="")


def _chat_of(attempt: Attempt) -> ChatConversation | None:
    """Find it by its id alone, since a gateway backend may be pointed at Familiar's own chat."""
    return ChatConversation.objects.filter(pk=attempt.conversation).first()


def _whole_address(path: str, channel: Channel) -> str:
    """A browser completes a path with the address that it subscribed at. Other channels need it whole."""
    if settings.PUBLIC_URL or channel.kind == Channel.Kind.WEB_PUSH:
        return settings.PUBLIC_URL + path
    running = local_server(str(settings.DATA_DIR))
    usual = "http://127.0.0.1:" + variable("FAMILIAR_PORT", "7411")
    return (running[0] if running else usual) + path


def _notification(body: str, tag: str, page: str) -> Notification:
    if page:
        return Notification(variable("PUSH_TITLE", "Familiar"), body, page, tag)
    return Notification(variable("PUSH_TITLE", "Chat"), body, variable("PUSH_URL", "/"), tag)


def _push(channel: Channel, notification: Notification) -> None:
    """Push once, and keep what that says about the channel."""
    row = Channel.objects.filter(pk=channel.pk, address=channel.address)
    try:
        _call_pusher(channel, notification)
    except Expired:
        row.delete()
        raise
    except PushFailed as error:
        pause = {"paused_until": timezone.now() + error.pause} if error.pause else {}
        row.update(last_error=str(error), **pause)
        raise
    if channel.last_error:
        row.update(last_error="")


def _call_pusher(channel: Channel, notification: Notification) -> None:
    pusher = pusher_for(channel)
    free_connection()
    try:
        if channel.from_environment:
            pusher.validate(channel)
        pusher.push(channel, notification)
    except ValidationError as error:
        raise PushFailed(f"PUSH_ENDPOINT: {error.messages[0]}") from None
    except PushFailed:
        raise
    except Exception as error:
        # No traceback: a library's message may quote the address.
        logger.error("Pushing to channel %s failed with %s", channel.pk, type(error).__name__)
        raise PushFailed(type(error).__name__) from None


def _end(held: Claim, state: Delivery.State, **fields: object) -> None:
    held.release(None, state=state, finished_at=timezone.now(), **fields)
