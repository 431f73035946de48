"""What the preview of an erase shows, and what it offers."""

import re

import pytest

from knowledge.models import Handover, Session


def test_a_conversation_is_listed_by_its_opening_and_not_by_ids(hook, erase):
    hook("UserPromptSubmit", prompt="Plan the garden")
    Session.objects.update(transcript_path="/home/user/.claude/projects/demo/session-1.jsonl")
    Handover.objects.create(session=Session.objects.get(), moment="start", records=[["fact", "imported-1"]])
    places = erase("--conversation", "session-1", "--dry-run")["places"]
    shown = {place["name"]: " ".join(place["excerpts"]) for place in places}
    assert re.fullmatch(r"[\d :-]+ · Plan the garden", shown["Conversations"])
    assert re.fullmatch(r"[\d :-]+ · As it began", shown["What conversations were given"])


@pytest.mark.model
def test_an_unrelated_message_is_not_offered_as_a_paraphrase(hook, erase, real_model):
    paraphrase = "My doctor says I have a chronic lung condition."
    said = ["I was diagnosed with asthma.", paraphrase, "Run the tests", "The tests pass."]
    for number, prompt in enumerate(said):
        hook("UserPromptSubmit", prompt=prompt, session_id=f"session-{number}")
    offered = erase("I was diagnosed with asthma", "--dry-run")["paraphrases"]
    assert [one["text"] for one in offered] == [paraphrase]
