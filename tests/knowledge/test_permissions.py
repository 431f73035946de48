"""A limited token learns nothing of what is hidden from it, and changes nothing of it."""

import json

import pytest

from knowledge.models import Conflict, Fact
from knowledge.tools.catalogue import RESOURCES, TOOLS

HIDDEN = {"domain_hint": "medical", "project": "clinic"}
SHOWN = {"domain_hint": "work", "project": "heron"}
LIMITS = [{"domains": ["work"]}, {"projects": ["heron"]}]
READS = [
    "facts",
    "facts?project=clinic",
    "facts?domain=medical",
    *(f"resources/{name}" for name in RESOURCES),
]


@pytest.mark.long
@pytest.mark.parametrize("scopes", [["read", "write"], ["read", "write", "events"]])
@pytest.mark.parametrize("limits", LIMITS)
def test_hidden_facts_change_no_answer(api, call, tell, token_client, limits, scopes):
    limited = token_client([*scopes, "hooks"], **limits)
    tell("Priya leads the Heron project", session_id="s", **SHOWN)
    call("log_event", event_type="message", role="assistant", content="Priya said hello", session_id="s")
    arguments = {
        "search_knowledge": {"query": "Priya Zebulon quetzalitis"},
        "search_events": {"query": "Zebulon quetzalitis"},
        "recall": {"query": "Priya Zebulon quetzalitis"},
        "list_sessions": {"until": "2000-01-01"},
        "get_entity": {"name": "Priya"},
        "get_context": {"topic": "Priya"},
        "get_session_context": {"session_id": "s"},
        "get_history": {"fact_id": Fact.objects.get().uid},
    }

    def walk():
        posts = [(name, arguments.get(name, {})) for name, tool in TOOLS.items() if tool.reads_only]
        posts += [("get_entity", {"name": name}) for name in ("Zebulon", "Pree")] + [("consolidate", {})]
        answers = {str(post): limited.post(f"/api/knowledge/{post[0]}", post[1]).json() for post in posts}
        answers |= {route: limited.get(f"/api/knowledge/{route}").json() for route in READS}
        start = {"hook_event_name": "SessionStart", "cwd": "/work/heron"}
        answers["hook"] = limited.post("/api/hooks/claude-code", start).json()
        # Scores depend on the clock, and on how common a word is in the whole store.
        return json.loads(json.dumps(answers), parse_float=lambda text: 0)

    before = walk()
    assert "Priya leads" in str(before["hook"])
    call("log_event", event_type="message", role="user", content="Zebulon found quetzalitis", session_id="s")
    tell(
        "Priya, also known as Pree, met Zebulon",
        "I need to see Zebulon tomorrow",
        "I use Vim",
        "I use Emacs",
        "I love quetzalitis",
        "I hate quetzalitis",
        session_id="s",
        **HIDDEN,
    )
    tell("My name is Zebulon", project="clinic")
    call("capture_fact", content="Priya has quetzalitis", session_id="s", **HIDDEN)
    assert walk() == before


@pytest.mark.long
@pytest.mark.parametrize("limits", LIMITS)
def test_hidden_facts_cannot_be_changed_or_probed(call, tell, held, token_client, limits):
    limited = token_client(["read", "write"], **limits)
    tell("I live in Berlin", "I use Vim", "I use Emacs", domain_hint="profile")
    hidden = Fact.objects.first().uid
    for tool, more in (("get_history", {}), ("retract_fact", {}), ("update_fact", {"content": "x"})):
        assert call(tool, by=limited, fact_id=hidden, status=404, **more) == call(
            tool, by=limited, fact_id="none", status=404, **more
        )
    call("settle_conflict", by=limited, conflict_id=Conflict.objects.get().uid, keep="older", status=404)
    call("capture_fact", by=limited, content="x", status=400, **HIDDEN)
    call("log_event", by=limited, event_type="message", role="user", content="I moved to Lisbon.")
    assert not call("capture_fact", by=limited, content="I live in Berlin")["duplicate"]
    call("capture_fact", by=limited, content="I moved to Lisbon")
    result = call("consolidate", by=limited)
    (dispute,) = result["conflicts"]
    assert result["facts_graduated"] == 2 and hidden not in (dispute["older"]["id"], dispute["newer"]["id"])
    assert Fact.objects.get(uid=hidden).status == "active"


@pytest.mark.parametrize("scope", ["read", "write", "events"])
def test_each_tool_needs_its_scope(token_client, scope):
    client = token_client([scope])
    allowed = {name for name in TOOLS if client.post(f"/api/knowledge/{name}", {}).status_code != 403}
    writes = {"capture_fact", "update_fact", "retract_fact", "consolidate", "settle_conflict", "log_event"}
    events = {"get_events", "list_sessions", "search_events"}
    assert allowed == {"write": writes, "events": events, "read": set(TOOLS) - writes - events}[scope]
    assert {client.get(f"/api/knowledge/{route}").status_code for route in READS} == {
        200 if scope == "read" else 403
    }


def test_writing_does_not_grant_reading(call, tell, token_client):
    tell("I use Vim", "I use Emacs", "I need to call Ada")
    writer, fact = token_client(["write"]), Fact.objects.get(content="I use Vim")
    answers = [
        call("consolidate", by=writer),
        call("capture_fact", by=writer, content="I use Emacs"),
        call("settle_conflict", by=writer, conflict_id=Conflict.objects.get().uid, keep="both"),
        call("retract_fact", by=writer, fact_id=fact.uid),
    ]
    assert not answers[1]["duplicate"]
    assert not any(word in str(answers) for word in ("Vim", "Emacs", "Ada"))


def test_history_shows_source_events_only_with_their_grant(hook, call, token_client):
    hook("UserPromptSubmit", prompt="raw words")
    fact_id = call("capture_fact", content="I keep bees", session_id="session-1")["fact_id"]
    call("consolidate")
    assert "raw words" in str(call("get_history", fact_id=fact_id))
    assert "raw words" not in str(call("get_history", fact_id=fact_id, by=token_client(["read"])))
