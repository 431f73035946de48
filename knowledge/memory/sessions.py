"""Conversations, made on first use."""

from datetime import datetime

from django.db import connection
from django.utils import timezone

from knowledge.models import Session

# One statement, since every tool call of an assistant passes here. It also locks the row until the commit,
# which keeps a conversation's sequence numbers in order among concurrent writers.
_TOUCH = """
    INSERT INTO knowledge_session (uid, client, project, started_at, last_activity_at, last_sequence)
    VALUES (%s, %s, '', %s, %s, %s)
    ON CONFLICT (uid) DO UPDATE SET
        last_sequence = knowledge_session.last_sequence + excluded.last_sequence,
        last_activity_at = CASE WHEN excluded.last_activity_at > knowledge_session.last_activity_at
            THEN excluded.last_activity_at ELSE knowledge_session.last_activity_at END
    RETURNING id, last_sequence
"""


def open_session(uid: str, *, at: datetime, client: str = "", new_events: int = 0) -> Session:
    """Note activity in a conversation, and number its `new_events` up to the `last_sequence` returned."""
    moment = connection.ops.adapt_datetimefield_value(min(at, timezone.now()))
    with connection.cursor() as cursor:
        cursor.execute(_TOUCH, [uid, client, moment, moment, new_events])
        pk, last_sequence = cursor.fetchall()[0]
    return Session.from_db(connection.alias, ["id", "uid", "last_sequence"], [pk, uid, last_sequence])


def latest_session_id() -> str:
    return Session.objects.order_by("-last_activity_at").values_list("uid", flat=True).first() or ""
