"""A CSV table of facts, as a spreadsheet saves it. Its header says which column holds what."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import product
from pathlib import PurePath

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.errors import FamiliarError
from config.importing import Report, line_of
from config.privacy.redaction import scrub
from knowledge.limits import CONTEXT_LENGTH
from knowledge.transfer.records import BrokenRecordError, Record, noon_of, read_time, skipping, statement
from knowledge.transfer.sources import Source, about_encoding

NAME = gettext_noop("CSV table")
SUFFIXES = (".csv", ".tsv")
DELIMITERS = ",;\t|"
HEADER_WITHIN = 30  # lines, since a title and empty rows may stand above it
_FENCE = re.compile(r"\A\s*```\w*$|^```\s*\Z", re.MULTILINE)  # around a table that was copied from a chat
# What each column may be headed, the likeliest first. Any other column becomes the fact's context.
HEADINGS = {
    "fact": ("fact", "facts", "content", "memory", "memories", "statement", "text", "事实", "内容", "记忆"),
    "date": ("date", "updated at", "created at", "occurred at", "timestamp", "time", "when", "日期", "时间"),
    "project": ("project", "repository", "repo", "项目"),
    "domain": ("domain", "category", "领域", "分类"),
}


@dataclass(frozen=True)
class Header:
    line: int  # 0 where a single column has none
    delimiter: str
    cells: list[str]

    @property
    def columns(self) -> dict[str, int]:
        """The position of each column that has a known heading."""
        names = [re.sub(r"[\W_]+", " ", cell).strip().casefold() for cell in self.cells]
        found = {
            role: [names.index(name) for name in headings if name in names]
            for role, headings in HEADINGS.items()
        }
        return {role: positions[0] for role, positions in found.items() if positions}


def recognises(source: Source, head: str) -> bool:
    suffix = PurePath(source.name).suffix.lower()
    if suffix in SUFFIXES:
        return bool(head.strip())
    return suffix in ("", ".txt", ".text") and _looks_like_a_table(head)


def _looks_like_a_table(head: str) -> bool:
    """Is there a row of bare names, perhaps below a title, over rows with as many cells?"""
    lines = [line for line in head[:20_000].split("\n")[:HEADER_WITHIN] if line.strip(",;\t ")]
    for delimiter in ",;\t":
        rows = [_cells(line, delimiter) for line in lines]
        has_title = len(rows) > 2 and len(rows[0]) == 1
        header, *body = rows[1:] if has_title else rows or [[]]
        names_only = all(re.fullmatch(r"\w+(?:[ -]\w+)?", name) for name in header)
        if len(header) > 1 and body and names_only and all(len(row) == len(header) for row in body[:20]):
            return True
    return False


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return []


def read(source: Source, report: Report) -> Iterator[Record]:
    lines = _FENCE.sub("", source.whole_text()).split("\n")
    header = _find_header(source.name, lines[:HEADER_WITHIN])
    rows = list(_rows(source.name, lines, header, report))
    columns = header.columns
    dates = [cells[columns["date"]] for _position, cells in rows] if "date" in columns else []
    day_first = _is_day_first(source.name, dates)
    for position, cells in rows:
        with skipping(report, position):
            yield _statement(source, position, header, cells, day_first=day_first)


def _find_header(name: str, lines: list[str]) -> Header:
    """The first line that names a column of facts. A single column needs no header."""
    headers = [
        Header(number, delimiter, _cells(line, delimiter))
        for number, line in enumerate(lines, 1)
        for delimiter in DELIMITERS
    ]
    if named := [header for header in headers if "fact" in header.columns]:
        # A title may be "Facts" too, so the line with most known headings wins.
        return max(named, key=lambda header: (len(header.columns), _filled(header), -header.line))
    if all(_filled(header) <= 1 for header in headers):
        return Header(0, ",", ["fact"])
    message = _(
        "%(file)s is a table, and no heading says which column holds the facts. Head that column “fact”. "
        "Others may be headed “date”, “project” and “domain”."
    )
    raise FamiliarError(message % {"file": name})


def _filled(header: Header) -> int:
    return len(list(filter(None, header.cells)))


def _rows(name: str, lines: list[str], header: Header, report: Report) -> Iterator[tuple[str, list[str]]]:
    """Each row below the header that is not empty, with as many cells as the header."""
    reader = csv.reader(
        (f"{line}\n" for line in lines[header.line :]),
        delimiter=header.delimiter,
        skipinitialspace=True,
        strict=True,
    )
    width = len(header.cells)
    while True:
        position = line_of(name, header.line + reader.line_num + 1)
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            last = header.line + reader.line_num
            report.skip(
                position, _("its quotes do not match; nothing was read up to line %(last)d") % {"last": last}
            )
            continue
        if _filled(header) == 1 and header.columns["fact"] == 0:
            row = [", ".join(filter(str.strip, row))]  # typed by hand, so its commas are not quoted
        cells = [cell.strip() for cell in row]
        if any(cells[width:]):
            report.skip(
                position, _("it has more cells than the header. Put quotes around a text with a comma")
            )
        elif any(cells) and cells != header.cells:
            yield position, (cells + [""] * width)[:width]


def _statement(source: Source, position: str, header: Header, cells: list[str], *, day_first: bool) -> Record:
    columns = header.columns
    given = {role: cells[at] for role, at in columns.items()}
    if not given["fact"]:
        raise BrokenRecordError(_("the cell for the fact is empty"))
    if "\ufffd" in given["fact"]:
        raise BrokenRecordError(about_encoding())
    others = [
        f"{heading}: {cell}" if heading else cell
        for at, (heading, cell) in enumerate(zip(header.cells, cells, strict=True))
        if cell and at not in columns.values()
    ]
    return statement(
        source,
        position,
        given["fact"],
        _read_date(given.get("date", ""), day_first=day_first),
        project=given.get("project", ""),
        domain_hint=given.get("domain", ""),
        domain=given.get("domain", ""),
        capture_context=scrub("; ".join(others))[:CONTEXT_LENGTH],
    )


# Dates

_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(?:\d\d){1,2}\b(?![-/.])")
_IN_ONE_ORDER = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def _is_day_first(name: str, dates: list[str]) -> bool:
    """Does the column write 31/01/2026, and not 01/31/2026? Its dates must show it, unless it is all one."""
    pairs = {text: (int(found[1]), int(found[2])) for text in dates if (found := _YEAR_LAST.match(text))}
    day_first = any(first > 12 or "." in text for text, (first, _second) in pairs.items())
    month_first = any(second > 12 for _first, second in pairs.values())
    unclear = [
        text for text, (first, second) in pairs.items() if first != second and max(first, second) <= 12
    ]
    if unclear and day_first == month_first:
        message = _(
            "%(file)s has the date %(date)s, whose day could be its month. Write dates as 2026-01-31."
        )
        raise FamiliarError(message % {"file": name, "date": unclear[0]})
    return day_first


def _read_date(text: str, *, day_first: bool) -> datetime | None:
    if not text:
        return None
    if re.fullmatch(r"\d{10}|\d{13}", text):
        return read_time(int(text))
    days: tuple[str, ...] = _IN_ONE_ORDER
    if _YEAR_LAST.match(text):
        orders = ("%d %m", "%m %d") if day_first else ("%m %d", "%d %m")
        days = tuple(f"{order} {year}" for order in orders for year in ("%Y", "%y"))
    spaced = re.sub(r"(?:[-/.,\s年月日]|(?<=\d)(?:st|nd|rd|th))+", " ", text).strip()
    for day, time in product(days, _TIMES):
        with suppress(ValueError):
            moment = datetime.strptime(spaced, day + time).replace(tzinfo=UTC)
            if day != "%Y%m%d" or len(text) == 8:
                return moment if time else noon_of(moment.date())
    try:
        return read_time(text)
    except ValueError:
        raise BrokenRecordError(_("%(date)s is no date. Write it as 2026-01-31") % {"date": text}) from None
