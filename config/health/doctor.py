"""Everything that `doctor` checks, with its trials of the real thing: a hook event, an MCP call and a job."""

import asyncio
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from django.conf import settings
from django.db import DatabaseError
from django.utils.translation import gettext as _
from django_q.models import Task
from django_q.tasks import async_task, fetch
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from config.assistants import ASSISTANTS
from config.assistants.adapter import PROBE, Assistant
from config.database.upgrades import prepare_store
from config.errors import FamiliarError
from config.health import findings
from config.health.assistants import all_targets, check_transcripts, connections
from config.health.findings import Finding, Level
from config.hooks.dispatch import PROBE_ANSWER
from config.install.link import Link
from config.install.shells import shell_argv
from config.options import unused_keys
from config.privacy.pause import is_paused
from config.privacy.redaction import scrub
from config.server.discovery import ensure_server

CLAUDE_CODE = ASSISTANTS["claude-code"]
HOOK_ATTEMPTS = 5  # a hook waits less than a second, which a busy machine can miss
MCP_SECONDS = 60
JOB_SECONDS = 60  # a cluster has to start first, which takes longest on Windows


def probe_hook(link: Link, assistant: Assistant) -> Finding:
    """Runs the command as `install` writes it, never one read from a file that a project may have brought."""
    name = _named(
        _("Hook")
        if assistant is CLAUDE_CODE
        else _("Hook of %(assistant)s") % {"assistant": assistant.title},
        link,
    )
    if is_paused(settings.DATA_DIR):
        return Finding(name, Level.WARNING, _("Recording is paused."), _("Run “familiar resume”."))
    body = json.dumps({"hook_event_name": PROBE}).encode()
    argv = shell_argv(assistant.hook_command(link))
    if not shutil.which(argv[0]):
        detail = _("Its hooks need %(program)s, which is not on the PATH.") % {"program": argv[0]}
        return Finding(name, Level.FAULT, detail)
    for _attempt in range(HOOK_ATTEMPTS):
        done = subprocess.run(argv, input=body, capture_output=True, cwd=settings.DATA_DIR)
        if PROBE_ANSWER.encode() in done.stdout:
            return Finding(name, Level.OK, _("A test event reached the server, and its answer came back."))
    if link.remote:
        cure = _("Check the address, and that the token is in use and has the hooks permission.")
    else:
        cure = _("Restart the server with “familiar stop”, and see logs/familiar.log.")
    return Finding(name, Level.FAULT, _("The server did not answer a test event in time."), cure)


def probe_mcp(link: Link) -> Finding:
    name = _named("MCP", link)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            failure = asyncio.run(asyncio.wait_for(_call_get_stats(link, errors), MCP_SECONDS))
        except Exception as error:  # the SDK raises many kinds, and groups of them
            errors.seek(0)
            failure = errors.read().strip().rpartition("\n")[2] or repr(error)
    if failure:
        detail = _("A call to get_stats failed: %(reason)s") % {"reason": scrub(failure)[:300]}
        return Finding(name, Level.FAULT, detail, _("Run “familiar mcp” to see whether the bridge starts."))
    return Finding(name, Level.OK, _("A call to get_stats was answered."))


async def _call_get_stats(link: Link, errors: TextIO) -> str:
    """Why it failed, or nothing."""
    server = StdioServerParameters(**link.mcp_entry(), env=dict(os.environ))
    async with Client(stdio_client(server, errors)) as client:
        result = await client.call_tool("get_stats", {})
    return " ".join(getattr(part, "text", "") for part in result.content) if result.is_error else ""


def probe_workers() -> Finding:
    name = _("Workers")
    job = async_task("os.getpid")
    ran = fetch(job, wait=JOB_SECONDS * 1000)
    Task.objects.filter(id=job).delete()
    if ran:
        return Finding(name, Level.OK, _("They ran a test job."))
    detail = _("A test job did not run within %(seconds)d seconds.")
    cure = _("Try again after any long import or consolidation. If it stays, run “familiar stop”.")
    return Finding(name, Level.FAULT, detail % {"seconds": JOB_SECONDS}, cure)


def _named(name: str, link: Link) -> str:
    return f"{name} ({link.folder.name})" if link.remote else name


def examine(*, folder: Path) -> list[Finding]:
    """`folder` is the project, if it is one, that the person is in."""
    connected = list(connections(all_targets(folder)))
    links = dict.fromkeys(connection.link for connection in connected if connection.link)
    store = _store()
    found = [store]
    for link in links or [Link(settings.DATA_DIR)]:
        users = dict.fromkeys(one.assistant for one in connected if one.link == link)
        hooked = [assistant for assistant in users if assistant and assistant.hooks] or [CLAUDE_CODE]
        if link.remote:
            found += [*(probe_hook(link, assistant) for assistant in hooked), probe_mcp(link)]
        elif store.level is not Level.FAULT:
            found += _local_server(link, hooked)
    for connection in connected:
        found += [
            connection.finding,
            *(check_transcripts(connection.assistant) if connection.assistant else []),
        ]
    if not links:
        cure = _("Run “%(command)s”.") % {"command": "familiar install"}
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


def _local_server(link: Link, assistants: list[Assistant]) -> list[Finding]:
    """Started if need be, as the next conversation would start it."""
    try:
        server = ensure_server(settings.DATA_DIR)
    except FamiliarError as error:
        return [Finding(_("Server"), Level.FAULT, str(error))]
    running = Finding(_("Server"), Level.OK, _("It runs at %(url)s.") % {"url": server.url})
    hook = probe_hook(link, assistants[0])
    if hook.level is Level.FAULT:  # the other trials would only wait for the same silent server
        return [running, hook]
    return [
        running,
        hook,
        *(probe_hook(link, other) for other in assistants[1:]),
        probe_mcp(link),
        probe_workers(),
    ]


def _other_programs() -> Iterator[Finding]:
    for directory in os.get_exec_path():
        program = Path(directory, "openmemory.cmd" if os.name == "nt" else "openmemory")  # as npm names it
        if os.path.isfile(program) and os.access(program, os.X_OK) and not _is_ours(program):
            detail = _("%(program)s is another program, so hooks that run openmemory may go to it.")
            cure = _("Remove it: “npm uninstall -g @openmem/mcp”.")
            yield Finding("PATH", Level.WARNING, detail % {"program": program}, cure)


def _is_ours(program: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        return b"familiar_manage" in file.read(4096)
    return False
