"""The one schema of config.json."""

from typing import Literal

from pydantic import Field

from config.options.commands import CommandOptions
from config.options.knowledge import KnowledgeOptions
from config.options.search import SearchOptions
from config.options.section import Section, _


class RecordingOptions(Section):
    ignored_folders: list[str] = Field(
        default=[],
        title=_("Ignored folders"),
        description=_("Nothing is recorded from conversations in these folders or below them."),
    )


class BackupOptions(Section):
    keep: int = Field(
        default=7,
        ge=0,
        le=365,
        title=_("Daily backups to keep"),
        description=_("A backup is made once a day, in the data folder. 0 turns daily backups off."),
    )


class Options(KnowledgeOptions):
    language: Literal["auto", "en", "zh-hans"] = Field(
        default="auto",
        title=_("Language"),
        description=_("For the admin and reminders. With auto, the admin follows your browser."),
    )
    recording: RecordingOptions = Field(default=RecordingOptions(), title=_("Recording"))
    commands: CommandOptions = Field(default=CommandOptions(), title=_("Command memory"))
    search: SearchOptions = Field(default=SearchOptions(), title=_("Search"))
    backups: BackupOptions = Field(default=BackupOptions(), title=_("Backups"))
