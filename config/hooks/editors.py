"""The hook command of Windsurf, and of earlier Cursor installs: `python -IS editors.py DATA_FOLDER`.

Their payloads need not name a folder, so it sends the one that it runs in. Standard library only.
"""

import json
import os
import sys
import time
from pathlib import Path


def main(folder: str) -> None:
    from config.hooks.delivery import PATIENCE, Parcel, read_stdin, send_event

    deadline = time.monotonic() + PATIENCE
    payload = json.loads(read_stdin())
    assistant = "windsurf" if "agent_action_name" in payload else "cursor"
    payload.setdefault("hook_event_name", payload.get("agent_action_name"))
    workspace = next(iter(payload.get("workspace_roots") or []), "") or os.getcwd()
    send_event(folder, Parcel(assistant, json.dumps(payload).encode(), workspace, deadline))


if __name__ == "__main__":
    try:
        sys.path.append(str(Path(__file__).absolute().parents[2]))
        main(sys.argv[1])
    finally:
        os._exit(0)
