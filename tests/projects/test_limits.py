"""A limited token finds no trace of what it may not see, on any route, tool, resource or hook."""

import re
from datetime import timedelta

import pytest
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from cmdmemory.models import Lesson, Rule
from config.accounts.grants import Scope
from config.assistants import ASSISTANTS
from config.models import Project
from knowledge.models import Capture, CommitReason, Conflict, Event, Fact
from knowledge.tools.catalogue import RESOURCES, TOOLS
from nudges.models import Attempt, Backend, LiveConversation, Nudge
from nudges.services import save_nudge
from tests.cmdmemory.conftest import Shell
from tests.knowledge.admin.stock import make_entity

# It is in every hidden record, and in no request.
TRACE = "zebulon"
QUESTION = "What did Priya say about the ledger last time?"
ERROR = "sh: 1: jest: not found"


def routes(patterns=None, above=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = above + str(pattern.pattern).strip("^$")
        yield from routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def filled(route, key=1):
    return "/" + re.sub(r"\(\?P<\w+>[^)]*\)|<[^>]*>|\?", str(key), route)


@pytest.fixture
def store(hook, api, call, tell, tmp_path):
    """The open project `heron`, and the hidden `clinic` beside personal facts and a conversation of none."""
    heron, clinic = (Shell(hook, api, tmp_path / name) for name in ("heron", "clinic"))
    heron.send("SessionStart")
    tell("Priya keeps the ledger", project="heron", domain_hint="work", files=["ledger.py"])
    clinic.send("UserPromptSubmit", prompt="Priya wants the ledger fixed for Zebulon")
    edit = {
        "tool_name": "Edit",
        "tool_input": {"file_path": f"{clinic.folder}/ledger.py"},
        "tool_response": {},
    }
    clinic.send("PostToolUse", **edit)
    clinic.send("Stop", last_assistant_message="I fixed the ledger of Priya for Zebulon, and tested it.")
    for _ in range(2):
        clinic.fails("npm test", output=ERROR)
        clinic.works("npm install zebulon")
        clinic.works("npm test")
    clinic.works("git log zebulon", 6)
    clinic.works("git status", 6)
    Rule.objects.update(reason=TRACE)
    clinic.revoke("make zebulon")
    api.post("/api/commands/lessons", {"project": "clinic", "command": "npm ci", "advice": "Ask Zebulon"})
    hidden = {"project": "clinic", "domain_hint": "medical", "session_id": "clinic"}
    told = (
        "Priya shows the ledger to Zebulon",
        "Zebulon's standup is at 9:30",
        "Zebulon's standup is at 10:00",
    )
    tell(*told, files=["ledger.py"], **hidden)
    make_entity("Nora", *Fact.objects.all())
    tell("My name is Zebulon", "I need to ask Zebulon about the ledger", personal=True, domain_hint="profile")
    call("capture_fact", content="Priya owes Zebulon a ledger", **hidden)
    call("log_event", event_type="message", role="user", content="Priya, Zebulon, ledger", session_id="chat")
    commit = {
        "path": "ledger.py",
        "sha": "a" * 40,
        "message": "Because of Zebulon",
        "committed_at": timezone.now(),
    }
    CommitReason.objects.create(project=Project.objects.get(name="clinic"), **commit)
    backend = Backend.objects.create(name="live", kind="claude-code", project=str(clinic.folder))
    # Its waiter must still count as present when the walk gets there, however slow the machine.
    LiveConversation.objects.create(
        session_id="clinic",
        project=backend.project,
        title="Zebulon",
        waiter_seen_at=timezone.now() + timedelta(hours=1),
    )
    nudge = save_nudge(nudge=Nudge(name="evening", backend=backend, message="Anything left?"))
    Attempt.objects.create(nudge=nudge, backend=backend, reply="Zebulon's ledger", outcome="replied")
    return heron.folder, clinic.folder


def tool_calls():
    """For each tool, the arguments that would reach what is hidden. Those that change it come last."""
    fact, event = Fact.objects.filter(content__contains="shows").get().uid, Event.objects.first().uid
    places = [{}, {"project": "clinic"}, {"project": "heron"}, {"project": "unknown"}]
    asked = [{"query": QUESTION} | place for place in places]
    sessions = [{}, {"session_id": "clinic"}, {"session_id": "chat"}]
    note = {"event_type": "message", "role": "user", "content": "Hello"}
    return {
        "recall": [
            *asked,
            {"query": ERROR},
            {"query": "Where were we?"},
            {"file": "ledger.py", "project": "clinic"},
        ],
        "search_knowledge": asked,
        "search_events": [*asked, *({"query": "ledger"} | one for one in sessions)],
        "list_sessions": places,
        "get_context": [{"topic": "Priya"} | place for place in places],
        "get_entity": [{"name": "Priya"}, {"name": "Nora"}],
        "get_profile": [{}],
        "get_schemas": [{}],
        "get_stats": [{}],
        "get_history": [{"fact_id": fact}, {"fact_id": Capture.objects.last().uid}],
        "log_event": [note | one for one in sessions],
        "get_events": sessions,
        "get_session_context": sessions,
        "capture_fact": [
            {"content": "Priya shows the ledger", "session_id": "chat"},
            {"content": "Priya shows a ledger", "source_event_id": event},
            {"content": "Priya hides the ledger", "replaces": [fact]},
        ],
        "consolidate": [{}],
        "settle_conflict": [{"conflict_id": Conflict.objects.first().uid, "keep": "both"}],
        "update_fact": [{"fact_id": fact, "content": "Priya hides the ledger"}],
        "retract_fact": [{"fact_id": fact}],
    }


def hook_payloads(assistant, folder):
    """Each of an assistant's hooks, as a command's and as a file's."""
    common = {
        "cwd": str(folder),
        "workspace_roots": [str(folder)],
        "prompt": QUESTION,
        "error": f"Exit code 1\n{ERROR}",
    }
    calls = [(assistant.shell_tool, {"command": "npm test"})]
    calls += [(tool, {"file_path": f"{folder}/ledger.py"}) for tool in assistant.reading_tools[:1]]
    for name, moment in assistant.hooks.items():
        for tool, given in calls if "TOOL" in moment.name else calls[:1]:
            session = dict.fromkeys(
                ["session_id", "sessionId", "conversation_id"], f"{assistant.name}{folder.name}{name}"
            )
            yield {"hook_event_name": name, "tool_name": tool, "tool_input": given, **common, **session}


def requests_by_route(folders):
    """A route that takes a token must be here, with requests that would show what is hidden."""
    calls, clinic = tool_calls(), str(folders[1])
    assert calls.keys() == TOOLS.keys()
    lesson, rule = Lesson.objects.exclude(own_advice="").get().pk, Rule.objects.first().pk
    listed = [("get", "", {}), ("get", "", {"project": clinic}), ("get", "", {"project": "clinic"})]
    command = {"command": "git status", "cwd": clinic}

    def rpc(method, **params):
        return "post", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    known = {
        "api/knowledge/facts": listed,
        "api/knowledge/resources/<str:name>": [
            ("get", f"/api/knowledge/resources/{name}", {}) for name in RESOURCES
        ],
        "api/hooks/<slug:assistant>": [
            ("post", f"/api/hooks/{name}", payload)
            for name, assistant in ASSISTANTS.items()
            for folder in folders
            for payload in hook_payloads(assistant, folder)
        ],
        "api/commands/lessons": [
            *listed,
            ("post", "", {"project": clinic, "command": "make", "advice": "No"}),
        ],
        "api/commands/lessons/<int:pk>": [("patch", f"/api/commands/lessons/{lesson}", {"muted": False})],
        "api/commands/rules": listed,
        "api/commands/rules/<int:pk>/approve": [("post", f"/api/commands/rules/{rule}/approve", {})],
        "api/commands/never-allow": listed,
        "api/commands/explain": [("post", "", command)],
        "api/commands/revoke": [("post", "", command)],
        "mcp/?": [
            *(rpc("resources/read", uri=f"memory://{name}") for name in RESOURCES),
            *(
                rpc("tools/call", name=name, arguments=one)
                for name in calls
                if TOOLS[name].reads_only
                for one in calls[name]
            ),
        ],
        **{f"api/knowledge/{name}": [("post", "", one) for one in given] for name, given in calls.items()},
    }
    # These take no arguments but a row's key, and are refused or answered whole.
    for route in routes():
        if route.startswith(("api/nudges", "api/chat/")) or route == "api/schema":
            row = Backend.objects.get() if "backends" in route else Nudge.objects.get()
            known[route] = [("get", filled(route, row.pk), {}), ("post", filled(route, row.pk), {})]
    return known


def answers(client, folders):
    found = {}
    for route, requests in requests_by_route(folders).items():
        for method, path, data in requests:
            response = getattr(client, method)(
                path or f"/{route}", data, headers={"Accept": "application/json"}
            )
            assert response.status_code < 500, (route, data)
            found[route] = found.get(route, "") + response.content.decode().lower()
    return found


@pytest.mark.long
@pytest.mark.parametrize(
    ("scopes", "limits"),
    [
        (list(Scope), {"projects": ["heron"]}),
        ([Scope.READ, Scope.WRITE, Scope.HOOKS], {"domains": ["work"]}),
    ],
)
def test_a_limited_token_finds_no_trace(store, token_client, scopes, limits):
    client = token_client(scopes, **limits)
    found = answers(client, store)
    assert [route for route, text in found.items() if TRACE in text] == []
    assert "priya keeps the ledger" in found["api/hooks/<slug:assistant>"]
    statuses = {}
    for route in set(routes()) - found.keys():
        assert not route.startswith(("api/", "mcp")), f"Add {route} to requests_by_route."
        response = client.get(filled(route))
        assert TRACE not in response.getvalue().decode().lower(), route
        statuses[route] = response.status_code
    unguarded = {route for route, status in statuses.items() if route.startswith("admin/") and status != 302}
    assert unguarded == {"admin/login/"}


@pytest.mark.long
def test_the_same_requests_show_the_owner_what_is_hidden(store, api):
    shown = {route for route, text in answers(api, store).items() if TRACE in text}
    tools = (
        "recall search_knowledge search_events list_sessions get_context get_entity get_profile get_history"
    )
    assert shown >= {
        *(f"api/knowledge/{name}" for name in [*tools.split(), "get_events", "get_session_context", "facts"]),
        *(f"api/commands/{name}" for name in ("lessons", "lessons/<int:pk>", "rules", "never-allow")),
        *("api/knowledge/resources/<str:name>", "api/hooks/<slug:assistant>", "mcp/?", "api/nudges/history"),
        r"api/nudges/backends/(?P<pk>\d+)/conversations",
    }
