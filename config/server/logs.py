"""The log that all the server's processes append to: redacted, and rotated by the supervisor."""

import logging
from contextlib import suppress
from logging.handlers import WatchedFileHandler
from pathlib import Path

from config.privacy.redaction import scrub

LONGEST_RECORD = 20_000


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return scrub(super().format(record), LONGEST_RECORD)


LARGEST = 5 * 2**20
KEPT = 3


def rotate_log(folder: Path) -> None:
    log = folder / "logs" / "familiar.log"
    with suppress(OSError):
        if log.stat().st_size > LARGEST:
            generations = [log, *(log.with_name(f"{log.name}.{number}") for number in range(1, KEPT + 1))]
            for older, newer in zip(generations[:0:-1], generations[-2::-1], strict=True):
                if newer.exists():
                    newer.replace(older)


class LogFile(WatchedFileHandler):
    """Reopening the file flushes it. On a full disk that raises, which would end the thread that logs."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            super().emit(record)
