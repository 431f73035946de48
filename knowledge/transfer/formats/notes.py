"""Markdown and text: lists, instruction files, Claude Code's auto-memory, basic-memory and mem0's notes."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path, PurePath
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_noop

from config.errors import FamiliarError
from config.importing import RECORD_LENGTH, Report
from config.privacy.redaction import scrub
from config.projects import is_home, repository_at
from knowledge.context.lines import day_of
from knowledge.limits import CONTEXT_LENGTH
from knowledge.projects import directory, is_project_folder
from knowledge.transfer.exporter import MARKDOWN_TITLE
from knowledge.transfer.markdown import Item, read_items
from knowledge.transfer.records import Record, read_time, statement
from knowledge.transfer.sources import Source

NAME = "text or Markdown list"
INSTRUCTION_FILES = {"claude.md", "claude.local.md", "agents.md", "gemini.md", "qwen.md"}
WHOLE_UP_TO = 1500  # characters: a memory of this length is one thought, with its reasons
_SUFFIXES = {"", ".txt", ".text", ".md", ".markdown", ".mdc", ".list"}
_NOT_A_LIST = re.compile(r'\A\s*(?:\{|\[\s*[{\["\]]|<[?!]?(?i:xml|doctype|html)|%PDF)|[\x00-\x08\x0e-\x19]')
_FRONT_MATTER = re.compile(
    r"^---[ \t]*\n+([\w-]+:.*\n(?:(?:[\w-]+:|[ \t]|- ).*\n|\n){0,200}?)---[ \t]*$", re.M
)
_FIELD = re.compile(r"^[ \t]*([\w-]+):[ \t]*(.*)$", re.MULTILINE)
_DATE_FIELDS = ("updated_at", "modified", "updated", "created_at", "created", "date")
_DATE = re.compile(r"\[(\d{4})[-/.](\d\d?)[-/.](\d\d?)\]\.?\s*(?:[-–:]\s+)?")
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
    def date(self) -> datetime | None:
        for name in _DATE_FIELDS:
            with suppress(KeyError, ValueError):
                return read_time(self.fields[name])
        return None


def recognises(source: Source, head: str) -> bool:
    is_text = PurePath(source.name).suffix.lower() in _SUFFIXES
    return is_text and bool(head.strip()) and not _NOT_A_LIST.search(head)


def is_memory(source: Source) -> bool:
    """Among other files, it is read only if an assistant keeps it as memory: a README holds no facts."""
    path = source.path or PurePath(source.name)
    in_memory_folder = path.parent.name == "memory" or source.beside("MEMORY.md")
    return bool(in_memory_folder or _is_instruction_file(path.name) or _notes(source.head())[0].tool)


def _is_instruction_file(name: str) -> bool:
    return PurePath(name).name.lower() in INSTRUCTION_FILES


def read(source: Source, report: Report) -> Iterator[Record]:
    with source.text() as file:
        text = file.read(RECORD_LENGTH + 1)
    if len(text) > RECORD_LENGTH:
        raise FamiliarError(f"{source.name} is longer than {RECORD_LENGTH:,} characters. Split it.")
    if _is_a_table(text):
        raise FamiliarError(
            f"{source.name} looks like a CSV table, whose columns could mean anything. Save the column that "
            "holds the facts as a list, with a dash before each."
        )
    project = _project_of(source)
    # Redacted whole: a private part or a key may span lines, each of which looks harmless alone.
    for note in _notes(scrub(text)):
        own = "" if note.fields.get("type") == "user" else note.fields.get("project", project)
        yield from read_note(note, source, report, project=own, client=note.tool)


def read_note(note: Note, source: Source, report: Report, **more: Any) -> Iterator[Record]:
    for item in _items(note, source):
        position, said = f"{source.name}, line {item.line}", note.date
        if item.is_comment:
            report.skip(
                position, "a comment" if item.text.endswith("-->") else "a comment that is never closed"
            )
        elif item.text.startswith("~~") and item.text.endswith("~~"):
            report.left_out[gettext_noop("items that are struck out")] += 1
        elif (pointer := _POINTER.match(item.text)) and source.beside(pointer[1]):
            report.left_out[gettext_noop("pointers to notes that are read themselves")] += 1
        elif (included := _INCLUDE.fullmatch(item.text)) and _is_instruction_file(source.name):
            if not (_is_instruction_file(included[1]) and source.beside(included[1])):
                report.skip(position, f"it takes in {included[1]}. Import that file too, with --project")
        elif "\ufffd" in item.text:
            report.skip(position, "some of it is not text in the file's encoding. Save the file as UTF-8")
        else:
            content = item.whole()
            if dated := _DATE.match(item.text):
                try:  # noon in UTC is that day nearly everywhere
                    day = datetime(int(dated[1]), int(dated[2]), int(dated[3]), 12, tzinfo=UTC)
                except ValueError:
                    report.skip(position, f"{dated[0].strip('[]-–:. ')} is no date")
                    continue
                # A day to come is when something will happen, and not when it was told.
                if day.date() <= day_of(timezone.now()):
                    content, said = content.replace(dated[0], "", 1), day
            context = (item.under[-1] if item.under else item.title)[:CONTEXT_LENGTH]
            content = re.sub(r"\\([<\[])", r"\1", content)
            yield statement(source, position, content, said, capture_context=context, **more)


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
    starts = [found.start() for found, _ in parts]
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
    if items and items[0].title == MARKDOWN_TITLE:
        return [replace(item, title="", under=()) for item in items]
    # A title such as "CLAUDE.md" or "Project memory" names the file, and not what it is about.
    names_itself = re.compile(rf"\b(?:{re.escape(PurePath(source.name).name)}|memory|notes)\b", re.IGNORECASE)
    return [replace(item, title="") if names_itself.search(item.title) else item for item in items]


def _about(subject: str, item: Item) -> Item:
    """basic-memory's `[kind] text #tag` and `works_at [[Acme]]` are said of the note's title."""
    text = item.text
    if relation := _RELATION.fullmatch(text):
        verb = (relation[1] or "relates to").replace("_", " ")
        return Item(item.line, f"{subject} {verb} {relation[2]}{relation[3] or ''}")
    under = [name for name in item.under if name not in (subject, "Observations", "Relations")]
    if not _DATE.match(text) and (observation := _OBSERVATION.match(text)):
        text = f"{re.sub(r' +#[^ ]+', '', text[observation.end() :])} ({observation[1]})"
    return replace(item, text=_LINK.sub(r"\1", text), title="", under=(subject, *under))


def _is_a_table(text: str) -> bool:
    """A header of bare names, perhaps below a title, over rows with as many cells."""
    lines = [line for line in text[:20_000].splitlines()[:30] if line.strip(",;\t ")]
    for delimiter in ",;\t":
        rows = list(csv.reader(lines, delimiter=delimiter))
        header, *rows = rows[1:] if len(rows) > 2 and len(rows[0]) == 1 else rows or [[]]
        names_only = all(re.fullmatch(r"\w+(?:[ -]\w+)?", name) for name in header)
        if len(header) > 1 and rows and names_only and all(len(row) == len(header) for row in rows[:20]):
            return True
    return False


def _project_of(source: Source) -> str:
    """An instruction file is about the repository that it lies in, and auto-memory about its folder's."""
    path = source.path.absolute() if source.path else PurePath(source.name)
    if path.parent.name == "memory" and path.parent.parent.name.startswith("-"):
        return _folder_named(path.parent.parent.name)
    if not isinstance(path, Path) or not _is_instruction_file(path.name):
        return ""
    in_home = next((folder for folder in path.parents if is_home(str(folder.parent))), None)
    if in_home and in_home.name.startswith("."):
        return ""  # an assistant's own folder, whose instructions hold everywhere
    folder = repository_at(str(path.parent.parent if path.parent.name == ".claude" else path.parent))
    return folder if is_project_folder(folder) else ""


def _folder_named(slug: str) -> str:
    """Claude Code names a project's folder by its path, with a dash for all but letters and digits."""

    def slug_of(path: object) -> str:
        return re.sub(r"[^A-Za-z0-9]", "-", str(path))

    def on_this_machine(folder: Path) -> Iterator[str]:
        with suppress(OSError):
            for child in folder.iterdir():
                if slug == slug_of(child):
                    yield repository_at(str(child))
                elif slug.startswith(f"{slug_of(child)}-"):
                    yield from on_this_machine(child)

    known = (project.path for project in directory().projects if slug_of(project.path) == slug)
    if path := next(known, "") or next(on_this_machine(Path("/")), ""):
        return path if is_project_folder(path) else ""
    return re.sub(r"^-(?:(?:home|Users)-[^-]+-?)?", "", slug)  # from another machine: only a name is left
