"""Our own export in Markdown. Its headings name each fact's project and domain."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext_noop

from config.importing import Report, line_of
from knowledge.models import Capture, Fact
from knowledge.text import content_hash
from knowledge.transfer.exporter import MARKDOWN_TITLE, NOT_SORTED
from knowledge.transfer.records import STRUCK_OUT, Record, dated_text, skipping, statement
from knowledge.transfer.sources import Source

NAME = gettext_noop("Familiar's Markdown export")


def recognises(source: Source, head: str) -> bool:
    return re.match(rf"\s*# {MARKDOWN_TITLE}\s", head) is not None


def read(source: Source, report: Report) -> Iterator[Record]:
    known = _known_facts()
    project = group = ""
    for number, line in enumerate(report.scrub(source.whole_text(), source.name).split("\n"), 1):
        line = re.sub(r"\\(<)|(?<=!)\\(\[)", r"\1\2", line.strip())
        text = re.sub(r"^[-*+] +", "", line)
        if line.startswith("#"):
            project, _colon, group = line.removeprefix("## ").rpartition(": ")
        elif text.startswith("~~") and text.endswith("~~"):
            report.left_out[STRUCK_OUT] += 1
        elif text:
            position = line_of(source.name, number)
            with skipping(report, position):
                content, said = dated_text(text)
                projects = known.get(content_hash(content), set())
                # Earlier releases listed what was not sorted yet without its project.
                if (source.project or project) in projects or (projects and group == NOT_SORTED):
                    report.already_known["facts"] += 1
                    continue
                domain = "" if group == NOT_SORTED or group.startswith("#") else group
                yield statement(
                    source, position, content, said, project=project, domain_hint=domain, domain=domain
                )


def _known_facts() -> dict[str, set[str]]:
    """The projects that hold each text, by its hash. Reading an export is no new telling of them."""
    known: dict[str, set[str]] = {}
    for model in (Fact, Capture):
        for digest, project in model.objects.values_list("content_hash", "project__name"):
            known.setdefault(digest, set()).add(project or "")
    return known
