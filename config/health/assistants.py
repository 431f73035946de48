"""Whether each assistant's settings files still lead to this installation, and its words are understood."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from config.assistants import ASSISTANTS, claude_code
from config.assistants.adapter import Assistant
from config.assistants.transcripts import file_records, read_events
from config.errors import FamiliarError
from config.health.findings import Finding, Level
from config.hooks.remote import find_remote
from config.hooks.route import recently_skipped
from config.importing import Report
from config.install import service
from config.install.edits import Edit, Setup, retires_predecessor
from config.install.installer import CLIENTS, Target, edits_of, read_records
from config.install.link import Link, known_links
from config.install.undo import Undo
from config.server.discovery import command_line
from config.settings_files import read_text

NEWEST_TRANSCRIPTS = 3
RECORDS_OF_A_CONVERSATION = range(8, 500)  # fewer may be one that was opened and left


@dataclass(frozen=True)
class Connection:
    finding: Finding
    link: Link | None = None  # the server that the assistant talks to, where that is known
    assistant: Assistant | None = None


def check_clients() -> Iterator[Finding]:
    """User-wide only, which keeps it quick. `doctor` looks at projects too."""
    yield from (connection.finding for connection in connections([Target(client) for client in CLIENTS]))
    for name, skipped in recently_skipped().items():
        if skipped and name in ASSISTANTS:
            detail = _("Familiar skipped what it could not read in these hook events: %(events)s.")
            yield _not_understood(ASSISTANTS[name], detail % {"events": ", ".join(skipped)})


def check_transcripts(assistant: Assistant) -> Iterator[Finding]:
    """No assistant promises to keep its format, so the newest are tried."""
    unread: list[Path] = []
    oldest_first = sorted(filter(Path.is_file, assistant.transcripts()), key=os.path.getmtime)
    for path in oldest_first[-NEWEST_TRANSCRIPTS:]:
        if os.access(path, os.R_OK):
            report = Report()
            records = list(islice(file_records(path, report), RECORDS_OF_A_CONVERSATION[-1]))
            if any(read_events(assistant, iter(records), report, name=path.name, path=path)):
                unread.clear()
            elif report.skipped or len(records) in RECORDS_OF_A_CONVERSATION:
                unread.append(path)
    if unread:
        detail = _("The transcript %(file)s is in a format that Familiar cannot read, so it is skipped.")
        yield _not_understood(assistant, detail % {"file": unread[-1]})


def _not_understood(assistant: Assistant, detail: str) -> Finding:
    name = _("%(assistant)s: formats") % {"assistant": assistant.title}
    return Finding(name, Level.WARNING, detail, _("The assistant may have changed. Upgrade Familiar."))


def all_targets(folder: Path) -> list[Target]:
    """User-wide, each recorded project that still exists, and this folder."""
    here = [Target("claude-code", folder)] if folder != Path.home().resolve() else []
    recorded = [target for target in read_records().targets if target.project and target.project.is_dir()]
    return list(dict.fromkeys([*map(Target, CLIENTS), *recorded, *here]))


def connections(targets: list[Target]) -> Iterator[Connection]:
    recorded = read_records().targets
    for target in targets:
        try:
            if target.client == "service":
                yield from [_service(target)] if target in recorded else []
            elif any(map(_programs, _settings_edits(target))) or target in recorded:
                link = link_of(target)
                finding = _inspect(target, link, recorded=target in recorded)
                yield Connection(finding, link, ASSISTANTS[target.client])
            elif predecessors := _predecessors(target, Link(settings.DATA_DIR)):
                yield Connection(predecessors[0])
            elif target == Target("claude-code") and claude_code.uses_plugin():
                finding = Finding(_name(target), Level.OK, _("Familiar's plugin is switched on."))
                yield Connection(finding, Link(settings.DATA_DIR), ASSISTANTS[target.client])
        except FamiliarError as error:
            # Claude Code's files also take allow rules, so they matter even before `install`.
            if target in recorded or target.client == "claude-code":
                yield Connection(Finding(_name(target), Level.FAULT, str(error), _("Mend that file.")))


def link_of(target: Target) -> Link:
    """The server whose folder the files name, even where they are out of date in every other way."""
    local, *remotes = known_links(settings.DATA_DIR)
    own_files = [edit.path for edit in _settings_edits(target) if remotes and not edit.part]
    text = "".join(read_text(path) or "" for path in own_files)
    named = re.findall(r"[/\\]remotes[/\\]+([\w.@-]+)", text)
    return next((link for link in remotes if link.folder.name in named), local)


def _inspect(target: Target, link: Link, *, recorded: bool) -> Finding:
    name, cure = _name(target), _reinstall(target, link)
    for edit in _settings_edits(target, link):
        if fault := _fault(edit, recorded=recorded):
            return Finding(name, Level.FAULT, fault, cure)
    for problem in ASSISTANTS[target.client].problems(Setup(link, target.project)):
        return Finding(name, Level.FAULT if problem.is_fault else Level.WARNING, problem.detail, problem.cure)
    if not (outdated := list(_outdated(target, link))):
        return Finding(name, Level.OK, _("Its settings lead to Familiar."))
    detail = _("%(file)s is not as this installation of Familiar would write it.")
    differs = Finding(name, Level.WARNING, detail % {"file": outdated[0][0].path}, cure)
    return next(iter(_predecessors(target, link)), differs)


def _predecessors(target: Target, link: Link) -> list[Finding]:
    detail = _("%(file)s still sets up a predecessor, so memory is doubled or split.")
    return [
        Finding(_name(target), Level.WARNING, detail % {"file": edit.path}, _reinstall(target, link))
        for edit, undo in _outdated(target, link)
        if retires_predecessor(undo.swaps)
    ]


def _outdated(target: Target, link: Link) -> Iterator[tuple[Edit, Undo]]:
    """The files that `install` would change, with what it would displace in each."""
    for edit in _settings_edits(target, link):
        text, undo = read_text(edit.path), Undo()
        if edit.add(text, undo) != text:
            yield edit, undo


def _fault(edit: Edit, *, recorded: bool) -> str:
    """Why nothing can reach Familiar through this file, if that is so."""
    programs = _programs(edit)
    if gone := [program for program in programs if not (os.path.exists(program) or shutil.which(program))]:
        return _("%(file)s runs %(program)s, which is gone.") % {"file": edit.path, "program": gone[0]}
    if recorded and not programs and edit.programs and edit.programs(edit.add(None, Undo()) or ""):
        return _("Familiar is no longer in %(file)s.") % {"file": edit.path}
    return ""


def _service(target: Target) -> Connection:
    name, file = _("Login service"), {"file": service.service_file()}
    if service.runs_this_installation(settings.DATA_DIR):
        return Connection(Finding(name, Level.OK, _("%(file)s starts this installation.") % file))
    detail = _("%(file)s is missing, or starts another installation.") % file
    return Connection(Finding(name, Level.WARNING, detail, _reinstall(target)))


def _settings_edits(target: Target, link: Link | None = None) -> list[Edit]:
    return [edit for edit in edits_of(target, link) if edit.programs]


def _programs(edit: Edit) -> list[str]:
    return edit.programs(read_text(edit.path) or "") if edit.programs else []


def _name(target: Target) -> str:
    title = CLIENTS[target.client].title
    return f"{title} ({target.project})" if target.project else title


def _reinstall(target: Target, link: Link | None = None) -> str:
    words = ["familiar", "install", target.client]
    words += ["--project", str(target.project)] if target.project else []
    if link and link.remote and (remote := find_remote(link.folder)):
        words += ["--url", remote.url]
    return _("Run “%(command)s”.") % {"command": command_line(words)}
