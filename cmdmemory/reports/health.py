"""Command memory's findings, for `doctor` and the home page."""

import os
from collections.abc import Iterator
from pathlib import Path

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext as _

from cmdmemory.imports import ai_memory
from cmdmemory.imports.importing import imported_mark
from cmdmemory.models import Project, Rule
from cmdmemory.rules.settings_file import project_files
from cmdmemory.rules.syncing import stuck_rules
from config.health.findings import Finding, Level

MAX_PROJECTS = 200


def check_command_memory() -> Iterator[Finding]:
    yield from _settings_files()
    folder = Path.home() / ai_memory.FOLDER
    if os.path.isfile(folder / ai_memory.EVENTS) and not imported_mark().exists():
        detail = _("ai-memory-plugin's lessons are in %(folder)s.") % {"folder": folder}
        yield Finding("ai-memory", Level.OFFER, detail, _("Bring them in with `familiar import-commands`."))


def _settings_files() -> Iterator[Finding]:
    # Only the owner's own runs make rules, so these are paths of this machine.
    projects = Project.objects.filter(Exists(Rule.objects.filter(project=OuterRef("pk")))).order_by("-pk")
    files = [file for project in projects[:MAX_PROJECTS] for file in project_files(project.path).values()]
    reasons = stuck_rules().values_list("reason", flat=True).distinct()[:MAX_PROJECTS]
    for problem in sorted({*reasons, *(file.problem for file in files)} - {""}):
        cure = _("Mend the file. Waiting rules are then written by themselves.")
        yield Finding(_("Project settings"), Level.WARNING, problem, cure)
