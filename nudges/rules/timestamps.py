"""Reading the times that chat backends write."""

from datetime import UTC, datetime, tzinfo


def read_timestamp(value: object, *, zone: tzinfo, now: datetime) -> datetime | None:
    """Read ISO 8601, or seconds, milli-, micro- or nanoseconds since 1970; None if it is neither."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    try:
        moment = _from_number(value) or _from_iso(str(value), zone, now)
    except (ValueError, OverflowError, OSError):
        return None
    # Zero and its like stand for "unknown". Read as 1970 they would nudge someone who just spoke.
    return moment if 2000 <= moment.year <= 2200 else None


def _from_number(value: str | float) -> datetime | None:
    try:
        seconds = float(value)
    except ValueError:
        return None
    for _unit in ("milli", "micro", "nano"):
        if seconds > 1e11:
            seconds /= 1000
    return datetime.fromtimestamp(seconds, UTC)


def _from_iso(text: str, zone: tzinfo, now: datetime) -> datetime:
    moment = datetime.fromisoformat(text.strip().upper())
    if moment.tzinfo:
        return moment.astimezone(UTC)
    # Without an offset it is UTC or the person's own time. The latest reading that has already
    # happened never makes the silence longer than it is.
    readings = [moment.replace(tzinfo=reading).astimezone(UTC) for reading in (UTC, zone)]
    return max((reading for reading in readings if reading <= now), default=min(readings))
