"""Markdown and text: lists, instruction files, Claude Code's auto-memory, basic-memory and mem0's notes."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path, PurePath
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from config.importing import IN_IGNORED_FOLDERS, WHILE_PAUSED, Report, line_of
from config.models import Checkout
from config.privacy.pause import folder_meant, is_ignored, was_paused
from config.privacy.redaction import without_marks
from config.projects.folders import is_home, is_project_folder, repository_at
from knowledge.limits import CONTEXT_LENGTH
from knowledge.options import current
from knowledge.transfer.markdown import Item, read_items
from knowledge.transfer.records import (
    STRUCK_OUT,
    BrokenRecordError,
    Record,
    dated_text,
    noon_of,
    read_time,
    skipping,
    statement,
)
from knowledge.transfer.sources import Source, about_encoding

NAME = gettext_noop("text or Markdown list")
INSTRUCTION_FILES = {"claude.md", "claude.local.md", "agents.md", "gemini.md", "qwen.md"}
WHOLE_UP_TO = 1500  # characters: a memory of this length is one thought, with its reasons
_SUFFIXES = {"", ".txt", ".text", ".md", ".markdown", ".mdc", ".list"}
_NOT_A_LIST = re.compile(r'\A\s*(?:\{|\[\s*[{\["\]]|<[?!]?(?i:xml|doctype|html)|%PDF)|[\x00-\x08\x0e-\x19]')
_FRONT_MATTER = re.compile(
    r"^---[ \t]*\n+([\w-]+:.*\n(?:(?:[\w-]+:|[ \t]|- ).*\n|\n){0,200}?)---[ \t]*$", re.M
)
_FIELD = re.compile(r"^[ \t]*([\w-]+):[ \t]*(.*)$", re.MULTILINE)
_DATE_FIELDS = ("updated_at", "modified", "updated", "created_at", "created", "date")
_DAY_IN_NAME = re.compile(r"(\d{4})[-_.年]?(\d\d)[-_.月]?(\d\d)(?!\d)")
_POINTER = re.compile(r"\[[^\]]+\]\(([^)]+\.md)\)")
_INCLUDE = re.compile(r"@(\S+\.\w+)")
_OBSERVATION = re.compile(r"\[([^\[\]()]+)\]\s+")
_RELATION = re.compile(r"(\w[\w ]{0,40}?)?\s*\[\[([^\]]+)\]\](\s*\(.*\))?")
_LINK = re.compile(r"\[\[(?:[^\]|]+\|)?([^\]]+)\]\]")


@dataclass(frozen=True)
class Note:
    fields: dict[str, str]  # its front matter
    body: str
    first_line: int

    @property
    def tool(self) -> str:
        """The program that keeps its memories in this form, if any."""
        if "permalink" in self.fields:
            return "basic-memory"
        if {"id", "created_at"} <= self.fields.keys():
            return "mem0"
        is_typed = self.fields.get("type") in ("user", "feedback", "project", "reference")
        return "claude-code" if is_typed and "name" in self.fields else ""

    @property
    def user(self) -> str:
        """Whose memory it is, where mem0 says so."""
        return (self.fields.get("user_id") or self.fields.get("userId", "")) if self.tool == "mem0" else ""

    @property
    def date(self) -> datetime | None:
        for name in _DATE_FIELDS:
            with suppress(KeyError, ValueError):
                return read_time(self.fields[name])
        return None


def recognises(source: Source, head: str) -> bool:
    is_text = PurePath(source.name).suffix.lower() in _SUFFIXES
    return is_text and bool(head.strip()) and not _NOT_A_LIST.search(head)


def is_memory(source: Source) -> bool:
    """Does an assistant keep this file as memory? Among other files, only such are read."""
    return _is_instruction_file(source.name) or _is_in_a_memory(source) or bool(_notes(source.head())[0].tool)


def _is_instruction_file(name: str) -> bool:
    return PurePath(name).name.lower() in INSTRUCTION_FILES


def _is_in_a_memory(source: Source) -> bool:
    """Is it a MEMORY.md, a note that one links to, or a note in a folder named memory?"""
    path = source.path.absolute() if source.path else PurePath(source.name)
    if path.suffix.lower() != ".md" or path.stem.lower().startswith("readme"):
        return False
    if path.name.lower() == "memory.md" or path.parent.name.lower() == "memory":
        return True
    index = source.beside("MEMORY.md")
    return index is not None and f"]({path.name})" in index.head()


def read(source: Source, report: Report) -> Iterator[Record]:
    project = _project_of(source)
    if reason := _why_left_out(source, project):
        report.left_out[reason] += 1
        return
    notes = _notes(report.scrub(source.whole_text(), source.name))
    has_several_users = len({note.user for note in notes} - {""}) > 1
    for note in notes:
        own = "" if note.fields.get("type") == "user" else note.fields.get("project", project)
        # Unnamed, each user's memory would be taken for the person's own.
        user = note.user if has_several_users else ""
        yield from read_note(note, source, report, user=user, project=own, client=note.tool)


def _why_left_out(source: Source, project: str) -> str:
    """An assistant's memory of an ignored project, or from a pause, tells what was said there and then."""
    if not (slug := _slug_of_project(source)):
        return ""
    ignored = current().recording.ignored_folders
    if os.path.isabs(project):
        is_unwanted = is_ignored([project], ignored)
    else:  # its folder is gone, so only the slug tells where it was
        is_unwanted = any(_is_slug_within(slug, folder) for folder in ignored if folder.strip())
    if is_unwanted:
        return IN_IGNORED_FOLDERS
    return WHILE_PAUSED if source.path and was_paused(settings.DATA_DIR, source.modified) else ""


def _is_slug_within(slug: str, folder: str) -> bool:
    return f"-{_slug(folder_meant(folder)).strip('-')}-".lower() in f"-{slug}-".lower()


def read_note(note: Note, source: Source, report: Report, *, user: str = "", **more: Any) -> Iterator[Record]:
    noted = note.date or _day_named(PurePath(source.name).stem)
    for item in _items(note, source):
        position = line_of(source.name, item.line)
        with skipping(report, position):
            if not _is_a_statement(item, source, report):
                continue
            text, said = dated_text(item.text)
            content = item.whole().removesuffix(item.text) + text
            content = re.sub(r"\\([<\[])", r"\1", content)
            content = f"{user}: {content}" if user else content
            context = (item.under[-1] if item.under else item.title)[:CONTEXT_LENGTH]
            yield statement(source, position, content, said or noted, capture_context=context, **more)


def _is_a_statement(item: Item, source: Source, report: Report) -> bool:
    """Count an item that is left out on purpose, and raise for one that the person should look at."""
    if item.is_comment:
        is_closed = item.text.endswith("-->")
        raise BrokenRecordError(_("a comment") if is_closed else _("a comment that is never closed"))
    if "\ufffd" in item.text:
        raise BrokenRecordError(about_encoding())
    pointer = _POINTER.match(item.text)
    included = _INCLUDE.fullmatch(item.text) if _is_instruction_file(source.name) else None
    if included and not (_is_instruction_file(included[1]) and source.beside(included[1])):
        reason = _("it takes in %(file)s. Import that file too, with --project")
        raise BrokenRecordError(reason % {"file": included[1]})
    if included or (pointer and source.beside(pointer[1])):
        report.left_out[gettext_noop("pointers to notes that are read themselves")] += 1
        return False
    if item.text.startswith("~~") and item.text.endswith("~~"):
        report.left_out[STRUCK_OUT] += 1
        return False
    return bool(without_marks(item.text))  # what is all private has been counted


def _day_named(name: str) -> datetime | None:
    """The day of a daily note, such as `2026-03-18` or `20260318-standup`."""
    if found := _DAY_IN_NAME.match(name):
        with suppress(ValueError):
            return noon_of(date(*map(int, found.groups())))
    return None


def _notes(text: str) -> list[Note]:
    """One note, unless front matter with an id parts several, as mem0 writes them."""
    parts = [
        (found, fields)
        for found in _FRONT_MATTER.finditer(text)
        if (
            fields := {name: value.strip("\"' ") for name, value in _FIELD.findall(found[1]) if value.strip()}
        )
        and ("id" in fields or not text[: found.start()].strip())
    ]
    starts = [found.start() for found, _fields in parts]
    notes = [Note({}, text[: starts[0]] if starts else text, 1)]
    for (found, fields), end in zip(parts, [*starts[1:], len(text)], strict=False):
        notes.append(Note(fields, text[found.end() : end], text.count("\n", 0, found.end()) + 1))
    return notes if notes[0].body.strip() or not parts else notes[1:]


def _items(note: Note, source: Source) -> list[Item]:
    body = note.body.strip() or note.fields.get("description", "")
    if note.tool in ("mem0", "claude-code") and len(body) <= WHOLE_UP_TO and "\n#" not in f"\n{body}":
        return [Item(note.first_line + 1, re.sub(r"\n\s*\n", "\n", body))] if body else []
    items = [item for item in read_items(note.body, note.first_line) if item.text]
    if note.tool == "basic-memory":
        title = note.fields.get("title") or PurePath(source.name).stem
        return [_about(title, item) for item in items]
    # A title such as "CLAUDE.md" or "Project memory" names the file, and not what it is about.
    names_itself = re.compile(rf"\b(?:{re.escape(PurePath(source.name).name)}|memory|notes)\b", re.IGNORECASE)
    return [
        replace(item, title="") if names_itself.search(item.title) or _day_named(item.title) else item
        for item in items
    ]


def _about(subject: str, item: Item) -> Item:
    """basic-memory's `[kind] text #tag` and `works_at [[Acme]]` are said of the note's title."""
    text = item.text
    if relation := _RELATION.fullmatch(text):
        verb = (relation[1] or "relates to").replace("_", " ")
        return Item(item.line, f"{subject} {verb} {relation[2]}{relation[3] or ''}")
    under = [name for name in item.under if name not in (subject, "Observations", "Relations")]
    if not re.match(r"\[\d{4}\D", text) and (observation := _OBSERVATION.match(text)):
        text = f"{re.sub(r' +#[^ ]+', '', text[observation.end() :])} ({observation[1]})"
    return replace(item, text=_LINK.sub(r"\1", text), title="", under=(subject, *under))


def _project_of(source: Source) -> str:
    """The project that an auto-memory's folder is named after, or else the repository that a memory is in."""
    if slug := _slug_of_project(source):
        return _folder_named(slug)
    if not source.path:
        return ""
    path = source.path.absolute()
    is_instructions = _is_instruction_file(path.name)
    in_home = next((folder for folder in path.parents if is_home(str(folder.parent))), None)
    if not (is_instructions or _is_in_a_memory(source)) or (in_home and in_home.name.startswith(".")):
        return ""  # a plain list, or an assistant's own folder, whose notes hold everywhere
    holder = path.parent.parent if path.parent.name.lower() in (".claude", "memory") else path.parent
    folder = repository_at(str(holder))
    # A stray memory folder may lie anywhere, as in Downloads.
    is_certain = is_instructions or Path(folder, ".git").exists() or (holder / "MEMORY.md").exists()
    return folder if is_certain and is_project_folder(folder) else ""


def _slug(path: object) -> str:
    """Claude Code names a project's folder by its path, with a dash for all but letters and digits."""
    return re.sub(r"[^A-Za-z0-9]", "-", str(path))


def _slug_of_project(source: Source) -> str:
    """The slug of the project whose auto-memory this file is, if it is any's."""
    folder = (source.path.absolute() if source.path else PurePath(source.name)).parent
    is_auto_memory = folder.name == "memory" and re.match("-|[A-Za-z]--", folder.parent.name)
    return folder.parent.name if is_auto_memory else ""


def _folder_named(slug: str) -> str:
    def on_this_machine(folder: Path) -> Iterator[str]:
        with suppress(OSError):
            for child in folder.iterdir():
                if slug == _slug(child):
                    yield repository_at(str(child))
                elif slug.startswith(f"{_slug(child)}-"):
                    yield from on_this_machine(child)

    root = Path("/" if slug.startswith("-") else f"{slug[0]}:/")
    known = (path for path in Checkout.objects.values_list("path", flat=True) if _slug(path) == slug)
    if path := next(known, "") or next(on_this_machine(root), ""):
        return path if is_project_folder(path) else ""
    # It is from another machine, so only a name is left.
    return re.sub(r"^(?:[A-Za-z]-)?-(?:(?:home|Users)-[^-]+-?)?", "", slug)
