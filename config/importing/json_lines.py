"""JSON Lines, of which some may be broken."""

import json
from collections.abc import Iterator
from typing import IO, Any

from config.importing.report import Report
from config.importing.text import read_lines


def read_json_lines(text: IO[str], report: Report, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object and its position. Blank lines are passed over, and broken ones reported."""
    for position, line in read_lines(text, report, name):
        # A crash can leave zero bytes where a line was about to be written.
        if not (line := line.strip().strip("\x00\x1a")):
            continue
        try:
            record = json.loads(line, strict=False)
        except RecursionError:
            report.skip(position, "nested too deeply")
        except ValueError as error:
            report.skip(position, f"not valid JSON ({getattr(error, 'msg', 'a number is too long')})")
        else:
            if isinstance(record, dict):
                yield position, record
            else:
                report.skip(position, "not a JSON object")
