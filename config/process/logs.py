"""Rotates the log that all the server's processes append to."""

from contextlib import suppress
from pathlib import Path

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
