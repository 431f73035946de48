"""Which repository a hook runs in, for a server that cannot see it. Standard library only."""

import json

from config.projects.identity import as_header, identify, with_first_commit


def repository_header(body: bytes, project_dir: str) -> str:
    """Git is asked only as a conversation starts. After that the server knows the checkout by its path."""
    try:
        payload = json.loads(body.decode(errors="replace"))
        folder = payload.get("cwd") or next(iter(payload.get("workspace_roots") or ()), "")
        repository = identify(folder, project_dir, local=True)
        is_start = "start" in payload["hook_event_name"].lower()
    except (ValueError, TypeError, AttributeError, KeyError, OSError):
        return ""  # the server says what is wrong with the payload
    return as_header(with_first_commit(repository) if is_start else repository)
