"""Progress on stderr, so that stdout holds only the report."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress_bar(total: int | None, unit: str = "B") -> "tqdm[NoReturn]":
    """Call `update(n)` on it. A short import shows nothing, and a log file gets an update now and then."""
    seconds = 0.2 if sys.stderr.isatty() else 5
    return tqdm(
        total=total,
        desc="Importing",
        unit=unit,
        unit_scale=True,
        delay=seconds,
        mininterval=seconds,
        leave=False,
    )
