"""Keeps secrets out of the log."""

import logging

from config.privacy.redaction import scrub

LONGEST_RECORD = 20_000


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return scrub(super().format(record), LONGEST_RECORD)
