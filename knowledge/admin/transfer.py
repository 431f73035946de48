"""Importing and exporting without a terminal."""

import secrets
import threading
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from config.errors import FamiliarError
from config.importing import Report
from config.models import Project
from config.server.discovery import command_name
from knowledge.admin.base import page
from knowledge.limits import PROJECT_LENGTH
from knowledge.transfer.exporter import export_json_lines, export_markdown
from knowledge.transfer.predecessors import unimported_databases

COUNTED = {
    "facts": _("facts"),
    "pending_facts": _("waiting"),
    "conversations": _("conversations"),
    "events": _("messages"),
    "entities": _("people and things"),
}


PREVIEW_SECONDS = 15 * 60


class ImportForm(forms.Form):
    file = forms.FileField(label=_("File"))
    project = forms.CharField(label=_("Project"), required=False, max_length=PROJECT_LENGTH)

    def clean_file(self) -> UploadedFile:
        upload: UploadedFile = self.cleaned_data["file"]
        if (upload.size or 0) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            raise forms.ValidationError(_too_large())
        return upload


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes
    project: str


# A previewed file waits here for the go-ahead. It is not yet redacted, so it never touches the disk.
_previewed: dict[str, Upload] = {}


def show_transfer(request: HttpRequest) -> HttpResponse:
    report, form, key = None, ImportForm(), ""
    try:
        if "found" in request.POST:
            # Only a path that we offered: the page must not read whatever file a request names.
            for path in (path for path in unimported_databases() if str(path) == request.POST["found"]):
                report = _import(path)
        elif "previewed" in request.POST:
            if not (upload := _previewed.pop(request.POST["previewed"], None)):
                raise FamiliarError(gettext("This preview is over. Choose the file again."))
            report = _import(upload)
    except FamiliarError as error:
        messages.error(request, error.message)
    if request.FILES and (form := ImportForm(request.POST, request.FILES)).is_valid():
        file, dry_run = form.cleaned_data["file"], "dry_run" in request.POST
        upload = Upload(file.name, file.read(), form.cleaned_data["project"])
        try:
            report = _import(upload, dry_run=dry_run)
            key = _keep(upload) if dry_run else ""
        except FamiliarError as error:
            form.add_error("file", error.message)
    return page(
        request,
        "transfer",
        _("Import and export"),
        form=form,
        report=report,
        previewed=key,
        found=unimported_databases(),
        projects=Project.objects.values_list("name", flat=True),
        added=report and _counted(report.added),
        known=report and _counted(report.already_known),
        left_out=report and [(gettext(what), count) for what, count in (+report.left_out).items()],
        program=command_name(),
        largest=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        too_large=_too_large(),
    )


def _import(given: Path | Upload, *, dry_run: bool = False) -> Report:
    # Late: the readers would slow every command's start.
    from knowledge.transfer.importer import import_knowledge
    from knowledge.transfer.sources import in_memory

    if isinstance(given, Path):
        return import_knowledge(path=given)
    return import_knowledge(path=in_memory(given.name, given.content), dry_run=dry_run, project=given.project)


def _keep(upload: Upload) -> str:
    key = secrets.token_hex(16)
    _previewed.clear()
    _previewed[key] = upload
    expiry = threading.Timer(PREVIEW_SECONDS, _previewed.pop, [key, None])
    expiry.daemon = True
    expiry.start()
    return key


def _too_large() -> str:
    size = filesizeformat(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
    return gettext("This file is larger than %(size)s. Import it with the command below.") % {"size": size}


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
