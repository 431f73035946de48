"""What the bridge and `log-event` tell the routes beside a tool's arguments. Imports nothing."""

ROUTE = "/api/knowledge/"

# The same on each try of one call, so that a retry stores nothing twice.
REQUEST = "Familiar-Request"
# The conversation to use when the arguments name none.
SESSION = "Familiar-Session"
LATEST_SESSION = "latest"
# Claude Code's id for the call, which its PreToolUse hook has announced.
TOOL_USE = "Familiar-Tool-Use"
# The assistant's name, percent-encoded. It also asks for results that fit a context window.
CLIENT = "Familiar-Client"

# The seconds after which the bridge answers for a consolidation that is still going on.
PATIENCE = 25
UNFINISHED: dict[str, object] = {
    "consolidation_id": None,
    "facts_in": 0,
    "facts_graduated": 0,
    "facts_rejected": 0,
    "entities_created": 0,
    "entities_linked": 0,
    "supersessions": 0,
    "summary": "Consolidation goes on in the background. Nothing is lost, and there is no need to wait.",
    "open_threads": [],
    "skipped": False,
    "skip_reason": None,
    "conflicts": [],
    "provider": None,
    "fallback_reason": None,
    "in_progress": True,
}
