"""Our own export."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.errors import FamiliarError
from config.importing import Report, read_json_lines
from knowledge.transfer.records import Record
from knowledge.transfer.sources import Source
from knowledge.transfer.tables import TABLES, VERSION

NAME = gettext_noop("Familiar export")
_CUE = re.compile(rf'^\s*\{{.{{0,200}}?"record"\s*:\s*"(?:familiar|{"|".join(TABLES)})"', re.MULTILINE)


def recognises(source: Source, head: str) -> bool:
    return _CUE.search(head[:10_000]) is not None


def read(source: Source, report: Report) -> Iterator[Record]:
    unfinished = False
    with source.text() as text:
        for position, values in read_json_lines(text, report, source.name):
            kind = str(values.get("record"))
            if kind in TABLES:
                yield Record(kind, position, values)
            elif kind == "familiar" and values.get("version") != VERSION:
                raise FamiliarError(
                    _("%(file)s was written by a newer Familiar. Upgrade this one first.")
                    % {"file": source.name}
                )
            elif kind in ("familiar", "end"):
                unfinished = kind == "familiar"
            else:
                report.skip(
                    position, "record: " + _("expected one of %(choices)s") % {"choices": ", ".join(TABLES)}
                )
    if unfinished:
        report.skip(source.name, _("the export was cut short, so records may be missing"))
