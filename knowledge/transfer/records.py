"""What a format's reader yields."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ValidationError

from config.importing import Report

DERIVED_PREFIX = "imported-"
_NAMESPACE = uuid.UUID("5b0e3f0c-6d0b-4c55-9a57-7f1f1c1de7a1")
_LARGEST_IN_SECONDS = 1e11


class Record(NamedTuple):
    """`kind` names one of `tables.TABLES`. `values` are as in the export: other records are named by id."""

    kind: str
    position: str
    values: dict[str, Any]


class BrokenRecordError(Exception):
    """Why one record cannot be imported."""


@contextmanager
def skipping(report: Report, position: str) -> Iterator[None]:
    """Report a broken record, and go on with the next."""
    try:
        yield
    except BrokenRecordError as error:
        report.skip(position, str(error))
    except ValidationError as error:
        first = error.errors()[0]
        reason = "expected an object" if first["type"] == "model_type" else first["msg"]
        report.skip(position, ": ".join(filter(None, [".".join(map(str, first["loc"])), reason])))
    except RecursionError:
        report.skip(position, "nested too deeply")


def derived_id(*parts: object) -> str:
    """An id for what has none of ours. It is the same on every import, which makes a repeat harmless."""
    return f"{DERIVED_PREFIX}{uuid.uuid5(_NAMESPACE, ascii(parts))}"


def read_time(value: object) -> datetime | None:
    """ISO 8601 (UTC unless it says otherwise), or seconds or milliseconds since 1970."""
    if value is None or value == "":
        return None
    try:
        if isinstance(value, int | float) and not isinstance(value, bool):
            moment = datetime.fromtimestamp(value / 1000 if value > _LARGEST_IN_SECONDS else value, UTC)
        else:
            moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value).strip())
        # The first and last years overflow when shown in another time zone.
        if 1 < moment.year < 9999:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError("expected an ISO 8601 time")


Time = Annotated[datetime | None, BeforeValidator(read_time)]
