"""What a conversation has been given, so that nothing is said twice, and what the person does not want."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from knowledge.context.lines import FACT, LESSON, Key, Line
from knowledge.memory.sharing import on_other_branches
from knowledge.models import Handover, Session, Unwanted


@dataclass(frozen=True)
class Given:
    """What the model holds at present, which leaves out all from before a compaction."""

    records: frozenset[Key] = frozenset()
    bytes_for_files: int = 0
    briefed_at: datetime | None = None

    def holds(self, line: Line) -> bool:
        return line.key in self.records or (line.is_quotation and self.records.issuperset(line.covers))

    def on_branch_of(self, top: str) -> "Given":
        """Hide the shared facts whose files are only in other checkouts, by taking them as given."""
        return replace(self, records=self.records | {(FACT, uid) for uid in on_other_branches(top)})

    def new_among(self, lines: Iterable[Line]) -> list[Line]:
        return [line for line in lines if not self.holds(line)]


def given_to(session_id: str, agent_id: str = "") -> Given:
    held = Handover.objects.filter(session__uid=session_id, agent_id=agent_id, held=True)
    rows = list(held.values_list("moment", "records", "size", "created_at"))
    return Given(
        frozenset((kind, uid) for _moment, records, _size, _at in rows for kind, uid in records),
        sum(size for moment, _records, size, _at in rows if moment == Handover.Moment.FILE),
        max((at for moment, _records, _size, at in rows if moment == Handover.Moment.START), default=None),
    )


def note_given(
    session_id: str,
    lines: Sequence[Line],
    *,
    moment: str,
    at: datetime,
    size: int,
    agent_id: str,
    path: str = "",
) -> None:
    if (session := Session.objects.filter(uid=session_id).only("pk").first()) is None:  # erased meanwhile
        return
    if moment == Handover.Moment.START:
        Session.objects.filter(pk=session.pk).update(awaits_briefing=False)
    Handover.objects.create(
        session=session,
        agent_id=agent_id,
        moment=moment,
        path=path,
        given_at=at,
        size=size,
        records=[key for line in lines for key in (line.key, *line.covers)],
        lessons="\n".join(line.text for line in lines if line.kind == LESSON),
    )


def wanted(lines: Iterable[Line]) -> list[Line]:
    """Those that the person has not called not useful."""
    if not (lines := list(lines)):
        return []
    unwanted = set(
        Unwanted.objects.filter(record_id__in={line.id for line in lines}).values_list("kind", "record_id")
    )
    return [line for line in lines if line.key not in unwanted]


def set_wanted(*, kind: str, record_id: str, is_wanted: bool) -> None:
    if is_wanted:
        Unwanted.objects.filter(kind=kind, record_id=record_id).delete()
    else:
        Unwanted.objects.get_or_create(kind=kind, record_id=record_id)
