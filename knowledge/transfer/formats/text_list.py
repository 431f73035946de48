"""A text or Markdown list: one fact to a line or a bullet."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from config.importing import Report, read_lines
from config.privacy.redaction import scrub
from knowledge.limits import CONTEXT_LENGTH
from knowledge.transfer.records import Record, read_time, statement
from knowledge.transfer.sources import Source

NAME = "text or Markdown list"
_SUFFIXES = {"", ".txt", ".text", ".md", ".markdown", ".mdc", ".list"}
_NOT_A_LIST = re.compile(r'\A\s*(?:\{|\[\s*[{\["\]]|<[?!]?(?i:xml|doctype|html)|%PDF)|[\x00-\x08\x0e-\x19]')
_BULLET = re.compile(r"(?:[-*+](?:\s+|$)|[•·◦▪–]\s*|\d{1,4}[.)]\s+|\d{1,4}[、）]\s*)(?:\[[ xX]\]\s+)?")
_HEADING = re.compile(r"#{1,6}(?:\s+|$)")
_RULE = re.compile(r"[-=*_ ]{3,}")
_FRONT_MATTER = re.compile(r"[\w-]+:|\s")
_DATE = re.compile(r"\[(\d{4}-\d\d-\d\d)\]\s*(?:[-–:]\s+)?")
_BLOCK_START = re.compile(r"<private|PRIVATE KEY", re.IGNORECASE)
_BLOCK_END = re.compile(r"</private|-----END", re.IGNORECASE)

Lines = Iterable[tuple[str, str]]


def recognises(name: str, head: str) -> bool:
    return PurePath(name).suffix.lower() in _SUFFIXES and bool(head.strip()) and not _NOT_A_LIST.search(head)


def read(source: Source, report: Report) -> Iterator[Record]:
    heading = ""
    with source.text() as text:
        for position, item in _items(_prose(_redacted(read_lines(text, report, source.name)), report)):
            if found := _HEADING.match(item):
                heading = item[found.end() :].strip("# ")[:CONTEXT_LENGTH]
                continue
            content = item[found.end() :] if (found := _BULLET.match(item)) else item
            if not found and item.endswith((":", "：")):
                heading = item[:-1][:CONTEXT_LENGTH]
            elif content and not (content.startswith("~~") and content.endswith("~~")):
                said = None
                if dated := _DATE.match(content):
                    try:  # noon in UTC is that day nearly everywhere
                        said, content = read_time(f"{dated[1]}T12:00"), content[dated.end() :]
                    except ValueError:
                        report.skip(position, f"{dated[1]} is no date")
                        continue
                yield statement(
                    source, position, re.sub(r"\\([<\[])", r"\1", content), said, capture_context=heading
                )


def _redacted(lines: Lines) -> Lines:
    """A private part or a key may span lines, each of which looks harmless alone."""
    block: list[str] = []
    start = ""
    for position, line in lines:
        if not block and not _BLOCK_START.search(line):
            yield position, line
            continue
        start = start if block else position
        block.append(line)
        # What follows a block that is still open is redacted with it.
        if (len(block) == 1 or _BLOCK_END.search(line)) and scrub("\n".join([*block, "."])).endswith("\n."):
            yield start, scrub("\n".join(block))
            block = []
    if block:
        yield start, scrub("\n".join(block))


def _prose(lines: Lines, report: Report) -> Lines:
    """Without front matter, comments, code and tables."""
    start, closing, first, fenced = "", "", True, False
    for position, line in lines:
        bare = line.strip()
        if closing == "---" and not _FRONT_MATTER.match(line):
            closing = ""  # its end, or it was only a rule above the list
        if closing:
            closing = "" if closing in bare else closing
        elif first and bare == "---":
            closing = "---"
        elif bare.startswith("<!--"):
            start, closing = position, "" if "-->" in bare else "-->"
        # A fence around the whole file is how a chat hands over a list; any other holds code.
        elif bare.startswith("```") and (first or fenced):
            fenced = first
        elif bare.startswith("```"):
            report.skip(position, "a code block")
            closing = "" if "```" in bare[3:] else "```"
        elif bare.startswith("|"):
            report.skip(position, "a table's row")
        else:
            yield position, "" if _RULE.fullmatch(bare) else line
        first = first and not bare
    if closing == "-->":
        report.skip(start, "a comment that is never closed hides the rest")


def _items(lines: Lines) -> Lines:
    """An indented line that is no bullet continues the bullet above it."""
    start, parts = "", list[str]()
    for position, line in lines:
        bare = line.strip().removeprefix("> ")
        if parts and bare and line[0] in " \t" and _BULLET.match(parts[0]) and not _BULLET.match(bare):
            parts.append(bare)
            continue
        if parts:
            yield start, " ".join(parts)
        start, parts = position, [bare] if bare else []
    if parts:
        yield start, " ".join(parts)
