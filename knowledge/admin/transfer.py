"""Importing and exporting without a terminal."""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from config.admin.pages import refusals_on
from config.errors import FamiliarError
from config.importing import Report
from config.server.discovery import command_name
from knowledge.admin.base import page
from knowledge.transfer.exporter import export_json_lines, export_markdown
from knowledge.transfer.predecessors import unimported_databases

COUNTED = {
    "facts": _("facts"),
    "pending_facts": _("waiting"),
    "conversations": _("conversations"),
    "events": _("messages"),
    "entities": _("people and things"),
}


class ImportForm(forms.Form):
    file = forms.FileField(label=_("File"))
    dry_run = forms.BooleanField(label=_("Only show what would be added"), required=False)


def show_transfer(request: HttpRequest) -> HttpResponse:
    report, form = None, ImportForm()
    if "found" in request.POST:
        # Only a path that we offered: the page must not read whatever file a request names.
        for path in (path for path in unimported_databases() if str(path) == request.POST["found"]):
            try:
                report = _import(path)
            except FamiliarError as error:
                messages.error(request, error.message)
    elif request.method == "POST" and (form := ImportForm(request.POST, request.FILES)).is_valid():
        with refusals_on(form):
            report = _import_upload(form.cleaned_data["file"], dry_run=form.cleaned_data["dry_run"])
    return page(
        request,
        "transfer",
        _("Import and export"),
        form=form,
        report=report,
        found=unimported_databases(),
        added=report and _counted(report.added),
        known=report and _counted(report.already_known),
        program=command_name(),
        largest=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
    )


def _import(path: Path, *, dry_run: bool = False) -> Report:
    from knowledge.transfer.importer import import_knowledge  # its readers would slow every command's start

    return import_knowledge(path=path, dry_run=dry_run)


def _import_upload(upload: UploadedFile, *, dry_run: bool) -> Report:
    with tempfile.TemporaryDirectory(prefix="familiar-import-") as folder:
        # The name's ending tells a list from other text. Its length must suit any file system.
        path = Path(folder, Path(upload.name or "upload").name[-60:])
        with path.open("wb") as file:
            file.writelines(upload.chunks())
        try:
            return _import(path, dry_run=dry_run)
        except FamiliarError as error:
            raise FamiliarError(error.message.replace(str(path), path.name), "file") from error


def _counted(counts: Counter[str]) -> list[tuple[Any, int]]:
    return [(title, counts[noun]) for noun, title in COUNTED.items() if counts[noun]]


def download(request: HttpRequest) -> StreamingHttpResponse:
    readable = request.GET.get("format") == "markdown"
    lines = export_markdown() if readable else export_json_lines()
    name = f"familiar-{timezone.localdate()}.{'md' if readable else 'jsonl'}"
    return StreamingHttpResponse(
        (f"{line}\n" for line in lines),
        content_type=f"{'text/markdown' if readable else 'application/jsonl'}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )
