"""Prompts are the simplest hook events to follow into the database."""


def prompt(text, **fields):
    return {
        "hook_event_name": "UserPromptSubmit",
        "session_id": "s1",
        "cwd": "/tmp",
        "prompt": text,
        **fields,
    }


def stored_prompts(familiar):
    return [
        row[0] for row in familiar.sql("SELECT content FROM knowledge_event WHERE role = 'user' ORDER BY id")
    ]
