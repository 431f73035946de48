from datetime import UTC, datetime, timedelta

from config.database.prepared import Prepared, Slot, insert
from config.models import Token

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def test_a_prepared_query_gives_what_the_orm_gives_for_each_set_of_values(db):
    for hour, name in enumerate(["a", "100% 'b'", "丙"]):
        row = Token(name=name, digest=name, scopes=["read"], last_used_at=NOON + timedelta(hours=hour))
        insert(row)
        assert Token.objects.get(pk=row.pk).name == name
    tokens = Token.objects.filter(revoked_at=None).order_by("pk")
    query = Prepared(lambda: tokens.filter(last_used_at__gte=Slot("since")).exclude(name=Slot("name")))

    for since, name, count in [(NOON, "100% 'b'", 2), (NOON + timedelta(hours=1), "a", 2), (NOON, "", 3)]:
        expected = tokens.filter(last_used_at__gte=since).exclude(name=name)
        found = query.all(since=since, name=name)
        assert len(found) == count
        assert [(t.pk, t.scopes, t.last_used_at) for t in found] == [
            (t.pk, t.scopes, t.last_used_at) for t in expected
        ]
    assert query.first(since=NOON + timedelta(days=1), name="") is None
