"""The log that all of Familiar's processes append to: redacted, and rotated by the server."""

import logging
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from config.privacy.redaction import scrub

LONGEST_RECORD = 20_000
LARGEST = 5 * 2**20
KEPT = 3


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return scrub(super().format(record), LONGEST_RECORD)


class LogFile(logging.Handler):
    """Opens the file for each record, because Windows cannot rotate a file that any process holds open."""

    def emit(self, record: logging.LogRecord) -> None:
        # A full disk must not end the thread that logs.
        with suppress(OSError), _generation(0).open("a", encoding="utf-8", errors="replace") as file:
            file.write(self.format(record) + "\n")


def rotate_log() -> None:
    with suppress(OSError):
        if _generation(0).stat().st_size > LARGEST:
            for age in reversed(range(KEPT)):
                if _generation(age).exists():
                    _generation(age).replace(_generation(age + 1))


def _generation(age: int) -> Path:
    return Path(settings.DATA_DIR, "logs", f"familiar.log.{age}" if age else "familiar.log")
