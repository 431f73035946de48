"""Everything that `doctor` checks, in the order in which it reports."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.utils.translation import gettext as _

from config.errors import FamiliarError
from config.health import findings
from config.health.clients import all_targets, connections
from config.health.findings import Finding, Level
from config.health.probes import probe_hook, probe_mcp, probe_workers
from config.install.link import Link
from config.options.file import unused_keys
from config.privacy.redaction import scrub
from config.process.discovery import ensure_server
from config.store.prepare import prepare_store


def examine(*, folder: Path) -> list[Finding]:
    """`folder` is the project, if it is one, that the person is in."""
    connected = list(connections(all_targets(folder)))
    links = dict.fromkeys(connection.link for connection in connected if connection.link)
    store = _store()
    found = [store]
    for link in links or [Link(settings.DATA_DIR)]:
        if link.remote:
            found += [probe_hook(link), probe_mcp(link)]
        elif store.level is not Level.FAULT:
            found += _local_server(link)
    found += [connection.finding for connection in connected]
    if not links:
        cure = _("Run “%(command)s”.") % {"command": "familiar install claude-code"}
        found.append(Finding(_("Assistants"), Level.WARNING, _("None is connected."), cure))
    if store.level is not Level.FAULT:
        found += findings.collect()
    return list(dict.fromkeys([*found, *_other_programs()]))


def _store() -> Finding:
    name = _("Data")
    try:
        prepare_store()
    except FamiliarError as error:
        return Finding(name, Level.FAULT, str(error))
    except DatabaseError as error:
        detail = _("The database failed: %(reason)s") % {"reason": scrub(str(error))}
        return Finding(
            name, Level.FAULT, detail, _("If it is damaged, “familiar restore” brings back a backup.")
        )
    if unused := unused_keys():
        detail = _("These keys in config.json are not used: %(keys)s.") % {"keys": ", ".join(unused)}
        return Finding(name, Level.WARNING, detail, _("Check their spelling, or remove them."))
    return Finding(
        name, Level.OK, _("The database and config.json in %(folder)s open.") % {"folder": settings.DATA_DIR}
    )


def _local_server(link: Link) -> list[Finding]:
    """Started if need be, as the next conversation would start it."""
    try:
        server = ensure_server(settings.DATA_DIR)
    except FamiliarError as error:
        return [Finding(_("Server"), Level.FAULT, str(error))]
    running = Finding(_("Server"), Level.OK, _("It runs at %(url)s.") % {"url": server.url})
    hook = probe_hook(link)
    if hook.level is Level.FAULT:  # the other trials would only wait for the same silent server
        return [running, hook]
    return [running, hook, probe_mcp(link), probe_workers()]


def _other_programs() -> Iterator[Finding]:
    for directory in os.get_exec_path():
        program = Path(directory, "openmemory")
        if os.path.isfile(program) and os.access(program, os.X_OK) and not _is_ours(program):
            detail = _("%(program)s is another program, so hooks that run openmemory may go to it.")
            cure = _("Remove it: “npm uninstall -g @openmem/mcp”.")
            yield Finding("PATH", Level.WARNING, detail % {"program": program}, cure)


def _is_ours(program: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        return b"familiar_manage" in file.read(4096)
    return False
