"""Which format a file is in. A new format is one file in `formats`, and one line here."""

from collections.abc import Iterator
from typing import Protocol

from config.importing import Report
from knowledge.transfer.formats import (
    chatgpt,
    claude,
    claude_code,
    familiar,
    mcp_memory,
    mem0,
    openmemory,
    text_list,
)
from knowledge.transfer.records import Record
from knowledge.transfer.sources import Source


class Format(Protocol):
    NAME: str

    def recognises(self, name: str, head: str) -> bool: ...

    def read(self, source: Source, report: Report) -> Iterator[Record]: ...


# The first to recognise a file has it, so those that can quote others' keys come before them.
FORMATS: tuple[Format, ...] = (
    openmemory,
    familiar,
    claude_code,
    claude,
    chatgpt,
    mcp_memory,
    mem0,
    text_list,
)


def detect(source: Source) -> Format | None:
    head = source.head()
    return next((format for format in FORMATS if format.recognises(source.name, head)), None)
