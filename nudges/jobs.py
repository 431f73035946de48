"""The jobs of the nudges cluster. Each returns at once; see `nudges.background`."""

from functools import partial

from nudges import background
from nudges.loop import check_nudge
from nudges.pushes import deliver_reply


def check_nudges(*nudge_ids: int) -> None:
    for nudge_id in nudge_ids:
        background.start(partial(check_nudge, nudge_id))


def deliver_replies(*delivery_ids: int) -> None:
    for delivery_id in delivery_ids:
        background.start(partial(deliver_reply, delivery_id))
