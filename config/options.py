"""config.json: its schema, which the apps extend, and reading and writing it."""

import json
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from django.apps import apps
from django.conf import settings
from django.utils.translation import gettext
from filelock import FileLock
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from config.accounts.grants import domain_named
from config.errors import FamiliarError
from config.folder import write_atomically, write_once
from config.privacy.pause import ignored_folders, is_understood, remember_ignored

logger = logging.getLogger(__name__)


# For a number that declares no limit of its own. Far larger ones overflow dates and database integers.
LARGEST_NUMBER = 1_000_000


def limit_of(option: FieldInfo, kind: Literal["ge", "le"]) -> Any:
    declared = (getattr(rule, kind) for rule in option.metadata if hasattr(rule, kind))
    return next(declared, LARGEST_NUMBER if kind == "le" else None)


class Section(BaseModel):
    """Keys that we have no use for are ignored, so that a predecessor's file loads."""

    model_config = ConfigDict(extra="ignore", frozen=True, allow_inf_nan=False)

    @field_validator("*")
    @classmethod
    def _capped(cls, value: Any, info: ValidationInfo) -> Any:
        """The Settings page refuses a larger number. A file that holds one must still load."""
        if type(value) in (int, float):
            return min(value, limit_of(cls.model_fields[str(info.field_name)], "le"))
        return value


def _(text: str) -> str:
    """Mark a title or description for translation, which the Settings page does when it shows it."""
    return text


class RecordingOptions(Section):
    ignored_folders: list[str] = Field(
        default=[],
        title=_("Ignored folders"),
        description=_("Nothing is recorded from conversations in these folders or below them."),
        json_schema_extra={"folders": True},
    )

    @field_validator("ignored_folders")
    @classmethod
    def _understood(cls, folders: list[str]) -> list[str]:
        for folder in folders:
            if not is_understood(folder):
                raise ValueError(about_unclear_folder(folder))
        return folders


def about_unclear_folder(folder: str) -> str:
    message = gettext(
        "“%(folder)s” does not say where the folder is. Give its whole path, such as ~/code/shop."
    )
    return message % {"folder": folder}


class BackupOptions(Section):
    keep: int = Field(
        default=7,
        ge=0,
        le=365,
        title=_("Daily backups to keep"),
        description=_("A backup is made once a day, in the data folder. 0 turns daily backups off."),
    )


class Options(Section):
    """The keys that belong to no app. Each app extends this with its own."""

    language: Literal["auto", "en", "zh-hans"] = Field(
        default="auto",
        title=_("Language"),
        description=_("For the admin and reminders."),
        json_schema_extra={"labels": {"auto": _("The browser's")}},
    )
    recording: RecordingOptions = Field(default=RecordingOptions(), title=_("Recording"))
    backups: BackupOptions = Field(default=BackupOptions(), title=_("Backups"))

    @classmethod
    def upgraded(cls, raw: dict[str, Any]) -> dict[str, Any]:
        """The file's content, without what an earlier release wrote there and nobody chose."""
        return raw


@cache
def schema() -> type[Options]:
    """Join the `options` of each app's `AppConfig`. Every command needs them, so they are no `Additions`."""
    parts = [app.options for app in apps.get_app_configs() if hasattr(app, "options")]
    return create_model("AllOptions", __base__=tuple(reversed(parts)))


@dataclass
class _Cache:
    stamp: tuple[int, ...] | None = None
    options: Options | None = None


_cache = _Cache()


def options_path() -> Path:
    return _path_in(settings.DATA_DIR)


@cache
def _path_in(folder: Path) -> Path:
    """Each hook event asks several times, and building a path takes longer than looking at the file."""
    return folder / "config.json"


def current() -> Options:
    """The options in force. While the file is broken, the last good ones stay."""
    try:
        status = os.stat(options_path())
        stamp: tuple[int, ...] = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
    except OSError:
        stamp = ()
    if stamp != _cache.stamp or _cache.options is None:
        try:
            _cache.options = _validate(read_raw())
            remember_ignored(settings.DATA_DIR, _cache.options.recording.ignored_folders)
        except FamiliarError as error:
            if _cache.options is None:
                raise
            logger.warning("%s The previous settings stay in force.", error)
        _cache.stamp = stamp
    return _cache.options


def check_options() -> None:
    """Write the defaults where there is no file, and refuse a broken one."""
    write_once(options_path(), _as_text(schema()().model_dump(mode="json")))
    _validate(read_raw())
    current()


def reset_options() -> None:
    """Write the defaults. The ignored folders stay, or a reset would start recording in them unasked."""
    replace_options(schema()().model_dump(mode="json"))


def replace_options(raw: dict[str, Any]) -> None:
    """Write these options in place of the file's, and go on ignoring every folder that either one lists."""
    with FileLock(settings.DATA_DIR / "config.lock"):
        folders = [*ignored_folders(settings.DATA_DIR), *_validate(raw).recording.ignored_folders]
        kept = [folder for folder in dict.fromkeys(folders) if is_understood(folder)]
        _write(_merge(raw, {"recording": {"ignored_folders": kept}}) if kept else raw)


def update_options(changes: dict[str, Any]) -> None:
    """Merge nested `changes` into the file, keeping every other key."""
    with FileLock(settings.DATA_DIR / "config.lock"):
        _write(_merge(read_raw(), changes))


def _write(raw: dict[str, Any]) -> None:
    options = _validate(raw)
    write_atomically(options_path(), _as_text(raw))
    remember_ignored(settings.DATA_DIR, options.recording.ignored_folders)


def unused_keys() -> list[str]:
    """The dotted names of keys in the file that do nothing."""
    raw = read_raw()
    return list(_unused(raw, _validate(raw)))


def about_unused_keys() -> list[str]:
    unused = unused_keys()
    return [f"Notice: these keys in config.json are not used: {', '.join(unused)}"] if unused else []


def read_raw() -> dict[str, Any]:
    path = options_path()
    try:
        raw = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise FamiliarError(
            gettext("Cannot read %(file)s: %(reason)s. Check its permissions.")
            % {"file": path, "reason": error.strerror}
        ) from error
    except (ValueError, RecursionError) as error:
        message = gettext(
            "%(file)s is not valid JSON: %(reason)s. Mend it, or reset it with `familiar init --force`."
        )
        raise FamiliarError(message % {"file": path, "reason": error}) from error
    if not isinstance(raw, dict):
        message = gettext(
            "%(file)s must hold a JSON object. Mend it, or reset it with `familiar init --force`."
        )
        raise FamiliarError(message % {"file": path})
    return schema().upgraded(raw)


def _validate(raw: dict[str, Any]) -> Options:
    try:
        return schema().model_validate(raw)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"])
        message = gettext("%(file)s has a bad value for %(key)s. %(reason)s Correct or remove that key.")
        raise FamiliarError(
            message % {"file": options_path(), "key": key, "reason": explain(first)}
        ) from error


# By the start of pydantic's name for the fault.
_FAULTS = {
    ("missing", "string_too_short", "too_short"): _("It must not be empty."),
    ("greater_than_equal",): _("It must be at least %(ge)s."),
    ("less_than_equal",): _("It must be at most %(le)s."),
    ("string_too_long",): _("It must have at most %(max_length)s characters."),
    ("literal_",): _("It must be one of these: %(expected)s."),
    ("int_",): _("It must be a whole number."),
    ("float_", "finite_"): _("It must be a number."),
    ("bool_",): _("It must be true or false."),
    ("string_type",): _("It must be text, in double quotes."),
    ("list_",): _("It must be a list, in square brackets."),
    ("model_", "dict_"): _("It must be an object, in curly brackets."),
}


def explain(fault: ErrorDetails) -> str:
    """What is wrong with an option's value, in plain and translated words."""
    details = dict(fault.get("ctx", {}))
    if "error" in details:  # an option's own validator has worded it
        return str(details["error"])
    if "https?://" in details.get("pattern", ""):
        return gettext("It must be an address that starts with http:// or https://, and has no spaces.")
    details["expected"] = details.get("expected", "").replace(" or ", ", ")
    known = (message for starts, message in _FAULTS.items() if fault["type"].startswith(starts))
    return gettext(next(known, _("This value is not allowed."))) % details


Place = tuple[int | str, ...]  # the keys and positions that lead to a value


def likely_mistakes(raw: dict[str, Any], section: BaseModel, at: Place = ()) -> Iterator[tuple[Place, str]]:
    """What the schema lets pass, so that a file still loads, but that nobody means. The form refuses it."""
    fields = type(section).model_fields
    for key, given in raw.items():
        if key not in fields:
            message = gettext("There is no such key. The keys are: %(keys)s.")
            yield (*at, key), message % {"keys": ", ".join(fields)}
            continue
        value, largest = getattr(section, key), key.replace("min_", "max_", 1)
        if key.startswith("min_") and largest in fields and value > getattr(section, largest):
            message = gettext("It must not be more than “%(other)s”.")
            yield (*at, key), message % {"other": gettext(fields[largest].title or largest)}
        elif isinstance(value, BaseModel) and isinstance(given, dict):
            yield from likely_mistakes(given, value, (*at, key))
        elif isinstance(value, list) and isinstance(given, list):
            yield from _mistakes_in_list(given, value, (*at, key))


def _mistakes_in_list(raw: list[Any], entries: list[Any], at: Place) -> Iterator[tuple[Place, str]]:
    """An entry is a text, or an object with a name, as a domain is."""
    names = set()
    for position, (given, entry) in enumerate(zip(raw, entries, strict=False)):
        name = domain_named(str(getattr(entry, "name", entry)))
        if not name:
            yield (*at, position), gettext("It must not be empty.")
        if isinstance(entry, BaseModel):
            if name in names:
                yield (*at, position), gettext("An earlier entry has the same name.")
            yield from likely_mistakes(given, entry, (*at, position))
        names.add(name)


def _unused(raw: dict[str, Any], section: BaseModel, prefix: str = "") -> Iterator[str]:
    for key, value in raw.items():
        if key not in type(section).model_fields:
            yield prefix + key
        elif isinstance(value, dict) and isinstance(inner := getattr(section, key), BaseModel):
            yield from _unused(value, inner, f"{prefix}{key}.")


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if nested else value
    return merged


def _as_text(raw: dict[str, Any]) -> str:
    return json.dumps(raw, ensure_ascii=False, indent=2) + "\n"
