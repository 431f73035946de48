"""Small files in each format."""

import json
import sqlite3
from contextlib import closing

T1, T2, T3 = "2024-03-01T10:00:00.000Z", "2024-03-02T10:00:00.000Z", "2024-03-03T10:00:00.000Z"


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def node(parent, role, *parts, time=None, **more):
    message = {"author": {"role": role}, "create_time": time, "content": {"parts": list(parts)}, **more}
    return {"parent": parent, "message": message}


def chatgpt_chat(title="Trip", said="I keep bees in 北京"):
    return {
        "title": title,
        "current_node": "last",
        "mapping": {
            "root": {"parent": None, "message": None},
            "hidden": node(
                "root", "user", "instructions", metadata={"is_visually_hidden_from_conversation": True}
            ),
            "asked": node("hidden", "user", {"asset_pointer": "image"}, said, time=1709287200.5),
            "abandoned": node("asked", "assistant", "An answer that was regenerated"),
            "call": node("asked", "assistant", "search('bees')", recipient="browser"),
            "result": node("call", "tool", "ten pages"),
            "last": node("result", "assistant", "Lovely café honey"),
        },
    }


def claude_chat(uuid="c1"):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Lovely café honey"}]
    messages = [
        {"sender": "human", "text": "I keep bees in 北京", "content": [], "created_at": T1},
        {"sender": "assistant", "text": "hm Lovely café honey", "content": blocks, "created_at": None},
    ]
    return {"uuid": uuid, "name": "Trip", "chat_messages": messages}


def turn(uuid, role, content, **more):
    common = {"parentUuid": None, "sessionId": "s1", "cwd": "/work/demo", "timestamp": T1}
    return {**common, "type": role, "uuid": uuid, "message": {"role": role, "content": content}, **more}


def observed(name, kind, *observations):
    return {"type": "entity", "name": name, "entityType": kind, "observations": list(observations)}


TEXTS = {
    "chatgpt.json": json.dumps([chatgpt_chat()], indent=1, ensure_ascii=False),
    "claude.json": json.dumps([claude_chat()], indent=1, ensure_ascii=False),
    "transcript.jsonl": lines(
        {"type": "file-history-snapshot", "snapshot": {}},
        turn("1", "user", "I keep bees in 北京"),
        turn("2", "user", "<command-name>/clear</command-name>"),
        turn("3", "user", "Caveat", isMeta=True),
        turn("4", "user", "A subagent's task", isSidechain=True),
        turn("5", "assistant", [{"type": "tool_use", "input": {"chat_messages": [], "current_node": 1}}]),
        turn("6", "user", [{"type": "tool_result", "content": "output"}]),
        turn("7", "assistant", [{"type": "text", "text": "Lovely café honey"}]),
    ),
    "memory.json": lines(
        {"type": "relation", "from": "John_Smith", "to": "Acme", "relationType": "works_at"},
        observed("John_Smith", "Person", "Speaks Spanish", "John Smith keeps bees in 北京"),
        observed("Acme", "organization"),
        {"type": "relation", "from": "Acme", "to": "Porto", "relationType": "based_in"},
    ),
    "mem0.json": json.dumps(
        {
            "relations": [],
            "results": [
                {
                    "id": "1",
                    "memory": "Keeps bees in 北京",
                    "created_at": T1,
                    "updated_at": T2,
                    "metadata": None,
                },
                {
                    "id": "2",
                    "memory": "Owns a café",
                    "created_at": "2024-03-01T02:00:00-08:00",
                    "metadata": {"a": 1},
                },
            ],
        },
        indent=1,
        ensure_ascii=False,
    ),
    "notes.md": "# About me\n\n- I keep bees in 北京\n- I own a café\n",
}

_OPENMEMORY = {
    "sessions(id, source_tool, project, started_at, last_activity_at)": [("s1", "cursor", None, T1, T3)],
    "session_events(id, mcp_session_id, client_session_id, sequence, event_type, role, content_type, content,"
    " content_ref, metadata, created_at)": [
        (
            "e1",
            "s1",
            None,
            1,
            "message",
            "user",
            "text",
            "Tea, please. TOKEN=hunter2hunter2",
            None,
            '{"a":1}',
            T1,
        ),
        ("e2", None, "hook", 2, "artifact", "tool", "image", None, "file:///plan.png", None, T2),
        ("e3", None, None, 3, "message", "user", "text", "Nobody's", None, "not JSON", T3),
    ],
    "session_facts(id, session_id, content, source_origin, source_event_id, consolidation_id, created_at)": [
        ("c1", "s1", "I like tea", "inferred", "e1", "run", T1),
        ("c2", "s1", "I no longer like tea", "explicit", None, "run", T2),
        ("c3", "s1", "I no longer like tea", "explicit", "e2", "run", T3),
        ("c4", "s1", "The dentist is on Tuesday", "explicit", None, None, T3),
    ],
    "session_fact_sources(session_fact_id, event_id, relevance, extraction_type)": [
        ("c1", "e1", 1.0, "primary")
    ],
    "sources(id, metadata)": [("o1", '{"session_fact_id":"c1"}'), ("o2", '{"session_fact_id":"c2"}')],
    "facts(id, content, domain, confidence, importance, source_id, status, superseded_by, created_at,"
    " valid_from, valid_until, session_id)": [
        ("f1", "I like tea", "preferences", 0.9, 0.4, "o1", "superseded", "f2", T1, T1, T2, "s1"),
        ("f2", "I no longer like tea", "preferences", 0.7, 0.5, "o2", "active", None, T2, None, None, "s1"),
        ("f3", "Ada and Bo run a bakery", "people", 0.7, 0.5, None, "active", None, T2, T2, None, "gone"),
        ("f4", "I am a teapot", "general", 0.7, 0.5, None, "rejected", None, T2, T2, None, None),
    ],
    "entities(id, type, name, metadata, created_at)": [
        ("n1", "person", "Ada", None, T2),
        ("n2", "person", "Bo", None, T2),
    ],
    "fact_entities(fact_id, entity_id, relationship)": [
        ("f3", "n1", "sibling_of"),
        ("f3", "n2", "friend_of"),
    ],
    "entity_edges(from_entity, to_entity, relationship, strength)": [("n1", "n2", "co_mentioned", 0.51)],
    "consolidations(id, session_id, facts_in, summary, open_threads, created_at)": [
        ("run", "s1", 3, "Tea", '["Find a new drink"]', T3)
    ],
}


def fill_openmemory(connection):
    for table, rows in _OPENMEMORY.items():
        connection.execute(f"CREATE TABLE {table}")
        connection.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)
    connection.commit()


def write_sample(folder, name):
    path = folder / name
    if name in TEXTS:
        path.write_text(TEXTS[name], encoding="utf-8")
    else:
        with closing(sqlite3.connect(path)) as connection:
            fill_openmemory(connection)
    return path


NAMES = [*TEXTS, "memory.db"]
