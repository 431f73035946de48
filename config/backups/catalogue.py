"""Which backups exist."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from django.conf import settings

from config.backups.archive import holds

Occasion = Literal["daily", "before-upgrade", "before-restore", "before-move", "damaged"]


def backup_folder() -> Path:
    return settings.DATA_DIR / "backups"


def new_path(occasion: Occasion) -> Path:
    backup_folder().mkdir(mode=0o700, exist_ok=True)
    return backup_folder() / f"{occasion}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.sqlite3"


def kept(occasion: Occasion) -> list[Path]:
    """Oldest first."""
    return sorted(backup_folder().glob(f"{occasion}-*.sqlite3"))


def keep_newest(occasion: Occasion, count: int) -> None:
    for path in kept(occasion)[:-count]:
        path.unlink(missing_ok=True)


def note_elsewhere(path: Path) -> None:
    """Remember a backup that the person put somewhere else, so that erasing a fact can name it."""
    backup_folder().mkdir(mode=0o700, exist_ok=True)
    if path not in _elsewhere():
        with open(backup_folder() / "elsewhere.jsonl", "a") as file:
            print(json.dumps(str(path)), file=file)


def backups_holding(text: str) -> list[Path]:
    known = {*backup_folder().glob("*.sqlite3"), *_elsewhere()}
    return sorted(path for path in known if path.is_file() and holds(path, text))


def _elsewhere() -> list[Path]:
    listing = backup_folder() / "elsewhere.jsonl"
    lines = listing.read_text().splitlines() if listing.exists() else []
    return [Path(json.loads(line)) for line in lines if line.endswith('"')]
