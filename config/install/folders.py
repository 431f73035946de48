"""Where programs keep their settings on this system."""

import os
import sys
from pathlib import Path


def on_macos() -> bool:
    return sys.platform == "darwin"


def settings_folder() -> Path:
    if on_macos():
        return Path.home() / "Library" / "Application Support"
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute()


def claude_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").absolute()
