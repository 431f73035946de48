"""installs.json in the data folder: where Familiar is installed, and what that displaced."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from django.conf import settings

from config.errors import FamiliarError
from config.folder import write_atomically
from config.install.undo import Swap, Undo


@dataclass(frozen=True)
class Target:
    client: str
    project: Path | None = None


@dataclass
class Records:
    targets: list[Target] = field(default_factory=list)
    undo: dict[str, Undo] = field(default_factory=dict)  # by Edit.key


def read_records() -> Records:
    path = settings.DATA_DIR / "installs.json"
    try:
        raw = json.loads(path.read_bytes())
        return Records(
            [Target(one["client"], one["project"] and Path(one["project"])) for one in raw["targets"]],
            {
                key: Undo(**undo | {"swaps": [Swap(**swap) for swap in undo["swaps"]]})
                for key, undo in raw["undo"].items()
            },
        )
    except FileNotFoundError:
        return Records()
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise FamiliarError(
            f"{path} is damaged. Delete it; `uninstall` then cannot put back what `install` replaced."
        ) from error


def write_records(records: Records) -> None:
    write_atomically(settings.DATA_DIR / "installs.json", json.dumps(asdict(records), indent=2, default=str))
