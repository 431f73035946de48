"""Quiet hours and weekdays, on the person's own wall clock."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta, tzinfo

MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Quiet:
    """When not to nudge. `start` after `end` spans midnight; `days` counts Monday as 0."""

    zone: tzinfo = UTC
    start: time | None = None
    end: time | None = None
    days: frozenset[int] = frozenset()

    def covers(self, moment: datetime) -> bool:
        local = moment.astimezone(self.zone)
        if local.weekday() in self.days:
            return True
        if self.start is None or self.end is None:
            return False
        if self.start < self.end:
            return self.start <= local.time() < self.end
        return local.time() >= self.start or local.time() < self.end

    def next_opening(self, moment: datetime) -> datetime:
        """The first moment from `moment` on that is not quiet."""
        if not self.covers(moment):
            return moment
        return min(edge for edge in self._edges(moment) if edge > moment and not self.covers(edge))

    def _edges(self, moment: datetime) -> Iterator[datetime]:
        """Every instant of the coming fortnight at which quiet might end."""
        today = moment.astimezone(self.zone).date()
        for day in (today + timedelta(days=ahead) for ahead in range(15)):
            for clock in {time.min, self.end or time.min, self.start or time.min}:
                wall = datetime.combine(day, clock, self.zone)
                edge, last = sorted(wall.replace(fold=fold).astimezone(UTC) for fold in (0, 1))
                # The two readings differ only where the clocks skip or repeat this time. The
                # change itself lies between them, and may be what ends the quiet.
                while edge <= last:
                    yield edge
                    edge += MINUTE
