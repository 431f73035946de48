"""Whether each assistant's settings files still lead to this installation."""

import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from config.assistants import CLIENTS
from config.errors import FamiliarError
from config.health.findings import Finding, Level
from config.install import service
from config.install.edits import SERVER, Edit, hooks_in
from config.install.installer import Target, edits_of, read_records
from config.install.link import Link, command_of, is_our_hook, known_links, needed_files
from config.install.undo import Undo, find
from config.settings_files import Document, parse_json, read_json, read_text


@dataclass(frozen=True)
class Connection:
    finding: Finding
    link: Link | None = None  # the server that the assistant talks to, where that is known


def check_clients() -> Iterator[Finding]:
    """User-wide only, which keeps it quick. `doctor` looks at projects too."""
    return (connection.finding for connection in connections([Target(client) for client in CLIENTS]))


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
            elif _is_there(target) or target in recorded:
                yield _inspect(target, recorded=target in recorded)
            else:
                yield from map(Connection, _predecessors(target)[:1])
        except FamiliarError as error:
            # Claude Code's files also take allow rules, so they matter even before `install`.
            if target in recorded or target.client == "claude-code":
                yield Connection(Finding(_name(target), Level.FAULT, str(error), _("Mend that file.")))


def _is_there(target: Target) -> bool:
    edits = [edit for edit in _settings_edits(target) if not edit.part]
    documents = [read_json(edit.path) for edit in edits]
    return any(_our_hooks(document) or _our_server(document) for document in documents)


def _inspect(target: Target, *, recorded: bool) -> Connection:
    outdated = {link: list(_outdated(target, link)) for link in known_links()}
    link = min(outdated, key=lambda link: len(outdated[link]))
    name, cure = _name(target), _reinstall(target)
    for edit in _settings_edits(target, link):
        if problem := _fault(edit, recorded=recorded):
            return Connection(Finding(name, Level.FAULT, problem, cure), link)
    if not outdated[link]:
        return Connection(Finding(name, Level.OK, _("Its settings lead to Familiar.")), link)
    detail = _("%(file)s is not as this installation of Familiar would write it.")
    differs = Finding(name, Level.WARNING, detail % {"file": outdated[link][0][0].path}, cure)
    return Connection(next(iter(_predecessors(target)), differs), link)


def _predecessors(target: Target) -> list[Finding]:
    detail = _("%(file)s still sets up a predecessor, so memory is doubled or split.")
    return [
        Finding(_name(target), Level.WARNING, detail % {"file": edit.path}, _reinstall(target))
        for edit, undo in _outdated(target, Link(settings.DATA_DIR))
        if undo.swaps
    ]


def _outdated(target: Target, link: Link) -> Iterator[tuple[Edit, Undo]]:
    """The files that `install` would change, with what it would displace in each."""
    for edit in _settings_edits(target, link):
        text, undo = read_text(edit.path), Undo()
        if edit.add(text, undo) != text:
            yield edit, undo


def _fault(edit: Edit, *, recorded: bool) -> str:
    """Why nothing can reach Familiar through this file, if that is so."""
    document, wanted = read_json(edit.path), parse_json(edit.add(None, Undo()) or "", edit.path)
    server = _our_server(document) if _our_server(wanted) else {}
    needed = [path for hook in _our_hooks(document) for path in needed_files(command_of(hook))]
    needed += [
        Path(word) for word in find(server, ["args"], list) if re.fullmatch(r"/.*manage\.py", str(word))
    ]
    gone = [str(path) for path in needed if not path.exists()]
    if command_of(server) and not shutil.which(command_of(server)):
        gone.append(command_of(server))
    if gone:
        return _("%(file)s runs %(program)s, which is gone.") % {"file": edit.path, "program": gone[0]}
    if recorded and any(part(wanted) and not part(document) for part in (_our_hooks, _our_server)):
        return _("Familiar is no longer in %(file)s.") % {"file": edit.path}
    if document.get("disableAllHooks") is True and not edit.part:
        return _("disableAllHooks in %(file)s turns off Familiar's hooks. Remove it.") % {"file": edit.path}
    return ""


def _service(target: Target) -> Connection:
    name, file = _("Login service"), {"file": service.service_file()}
    if service.runs_this_installation(settings.DATA_DIR):
        return Connection(Finding(name, Level.OK, _("%(file)s starts this installation.") % file))
    detail = _("%(file)s is missing, or starts another installation.") % file
    return Connection(Finding(name, Level.WARNING, detail, _reinstall(target)))


def _settings_edits(target: Target, link: Link | None = None) -> list[Edit]:
    """A rules file is the person's to reword or delete."""
    return [edit for edit in edits_of(target, link) if edit.path.suffix == ".json"]


def _our_hooks(document: Document) -> list[Document]:
    return list(filter(is_our_hook, hooks_in(document)))


def _our_server(document: Document) -> Document:
    return find(document, ["mcpServers", SERVER], dict)


def _name(target: Target) -> str:
    title = CLIENTS[target.client].TITLE
    return f"{title} ({target.project})" if target.project else title


def _reinstall(target: Target) -> str:
    project = ["--project", str(target.project)] if target.project else []
    return _("Run “%(command)s”.") % {"command": shlex.join(["familiar", "install", target.client, *project])}
