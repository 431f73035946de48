"""The Markdown files under `.familiar/`, by which a team shares facts through git. No database here.

A repository may be a stranger's, so a file is trusted for no more than `SharedFact` can hold.
"""

import io
import os
import re
from contextlib import suppress
from datetime import date
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from django.utils.text import slugify
from django.utils.translation import gettext as _
from pydantic import ConfigDict, field_validator

from config.errors import FamiliarError
from config.folder import write_atomically
from config.importing import decode
from knowledge.tools.arguments import Arguments, Commands, Content, Files, Globs, Kind, Moment

FOLDER = ".familiar"
MOST_FILES, MOST_BYTES = 500, 8192
SLUG_WORDS, SLUG_LENGTH = 6, 40

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_MERGE_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


class SharedFact(Arguments):
    """All that a file can say. Any other key, such as `personal` or `replaces`, is passed over."""

    model_config = ConfigDict(extra="ignore")

    content: Content
    kind: Kind = "other"
    files: Files = []
    forbids_commands: Commands = []
    forbids_edits: Globs = []
    date: Moment | None = None

    @field_validator("kind", mode="before")
    @classmethod
    def _in_any_case(cls, kind: Any) -> Any:
        return kind.strip().lower() if isinstance(kind, str) else kind

    @field_validator("files", "forbids_commands", "forbids_edits", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value


def list_files(top: str) -> dict[str, str]:
    """Each file's name, with a mark that changes when the file does. One over the limit is listed too."""
    marks = {}
    with suppress(OSError), os.scandir(Path(top, FOLDER)) as entries:
        named = (entry for entry in entries if _holds_a_fact(entry.name))
        for entry in sorted(islice(named, 20 * MOST_FILES), key=lambda entry: entry.name)[: MOST_FILES + 1]:
            status = entry.stat(follow_symlinks=False)
            marks[entry.name] = f"{status.st_mtime_ns}:{status.st_size}"
    return marks


def _holds_a_fact(name: str) -> bool:
    return name.lower().endswith(".md") and name.lower() != "readme.md" and name.isprintable()


def read_file(top: str, name: str) -> SharedFact:
    """Raises FamiliarError with the reason why it cannot be used."""
    path = _inside(top, name)
    try:
        if not path.is_file():
            raise FamiliarError(_("It is not a plain file."))
        if path.stat().st_size > MOST_BYTES:
            raise FamiliarError(_("It is larger than %d bytes.") % MOST_BYTES)
        text = decode(io.BytesIO(path.read_bytes())).read().strip()
    except OSError as error:
        raise FamiliarError(error.strerror or type(error).__name__) from None
    if _MERGE_MARKER.search(text):
        raise FamiliarError(_("It holds the markers of an unfinished merge."))
    fields, content = _split(text)
    return SharedFact.check(fields | {"content": content.strip()})


def _split(text: str) -> tuple[dict[str, Any], str]:
    """The front matter, with every value as text, and what follows it."""
    if not text.startswith("---"):
        return {}, text
    if not (found := _FRONT_MATTER.match(text)):
        raise FamiliarError(_("Its front matter has no closing line of three dashes."))
    try:
        fields = yaml.load(found[1], yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise FamiliarError(_("Its front matter is not YAML of names and values. Put a glob in quotes."))
    return {name.lower(): value for name, value in fields.items() if value}, text[found.end() :]


def name_for(content: str, uid: str) -> str:
    """The id keeps two people's files apart, so that they never conflict."""
    words = slugify(" ".join(content.split()[:SLUG_WORDS]), allow_unicode=True)[:SLUG_LENGTH].strip("-_")
    return "-".join(filter(None, [words, slugify(uid)[-8:]])) + ".md"


def write_file(top: str, name: str, *, content: str, day: date, **fields: Any) -> Path:
    front = {key: value for key, value in fields.items() if value} | {"date": day}
    text = yaml.safe_dump(front, allow_unicode=True, sort_keys=False)
    text = f"---\n{text}---\n\n{content}\n"
    if len(text.encode()) > MOST_BYTES:
        raise FamiliarError(_("It is larger than %d bytes.") % MOST_BYTES)
    path = _inside(top, name)
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, text.encode(), mode=0o644)
    return path


def remove_file(top: str, name: str) -> Path:
    path = _inside(top, name)
    path.unlink(missing_ok=True)
    return path


def _inside(top: str, name: str) -> Path:
    """A link could lead to any private file, those under `.git` included, so none is followed."""
    path = Path(os.path.realpath(top), FOLDER, name)
    if os.path.realpath(path) != str(path):
        raise FamiliarError(_("It is a link, or lies behind one, and may lead out of the repository."))
    return path
