import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.streams import read_events
from nudges.replies import StreamError, read_reply
from tests.support.chat import delta, event


def chunk(text):
    return {"choices": [{"delta": {"content": text}}]}


@pytest.mark.parametrize(
    "stream",
    [
        delta("Hi ") + delta("😀"),
        (delta("Hi ") + delta("😀")).replace(b"data: ", b"data:").replace(b"\n", b"\r\n"),
        (delta("Hi ") + delta("😀")).replace(b"\n\n", b"\n").rstrip(),
        b"\xef\xbb\xbf" + delta("Hi \ud83d") + b": ping\n\n" + delta("\ude00"),
        event(chunk(None))
        + event(chunk("Hi 😀"))
        + event({"choices": []})
        + b"data: [DONE]\n\n"
        + delta("x"),
        event({"type": "content_block_delta", "delta": {"thinking": "hmm"}}) + delta("Hi 😀"),
        event({"type": "response.output_text.delta", "delta": "Hi 😀"}),
        b'data: {"type": "content_block_delta",\ndata: "delta": {"text": "Hi \\ud83d\\ude00"}}\n\n',
    ],
)
def test_the_reply_is_read(stream):
    assert read_reply([stream]) == "Hi 😀"


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (delta("Half") + event({"type": "error", "error": {"message": "Overloaded"}}), "Overloaded"),
        (delta("Half") + b"event: error\ndata: gone\n\n", "gone"),
        (event(chunk("Half")) + event({"error": "quota"}), "quota"),
        (delta("Half") + delta("more")[:30], "cut short"),
        (event(chunk("Half")) + event({"choices": [{"finish_reason": "length"}]}), "cut off"),
        (delta("Half") + event({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}), "cut off"),
        (delta("Half") + event({"type": "response.incomplete"}), "cut off"),
        (b'{"ok": true}', "no events"),
        (b"", "no events"),
    ],
)
def test_a_broken_stream_is_an_error(stream, cause):
    with pytest.raises(StreamError, match=cause):
        read_reply([stream])


def test_an_event_is_given_before_the_next_comes():
    chunks = iter([delta("Hi"), b"later"])
    assert next(read_events(chunks))[1]["delta"] == {"text": "Hi"} and list(chunks) == [b"later"]


@given(
    parts=st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("\u2028\x85\r\n")), min_size=1),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    size=st.integers(1, 40),
)
def test_any_text_survives_any_chunking(parts, line_end, size):
    lines = (f"data: {json.dumps(chunk(part), ensure_ascii=False)}{line_end * 2}" for part in parts)
    stream = "".join(lines).encode()
    assert read_reply(stream[at : at + size] for at in range(0, len(stream), size)) == "".join(parts)


KEYS = st.sampled_from(["type", "delta", "text", "choices", "content", "error", "message", "response"])
LEAVES = st.none() | st.integers() | st.text() | st.sampled_from(["content_block_delta", "error", "\ud83d"])
DOCUMENTS = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8)
PIECES = st.sampled_from([b"data:", b"event: error", b"\n", b"\r", b"[DONE]", b"[" * 100_000, b"9" * 5000])


@pytest.mark.long
@given(st.lists(st.binary() | PIECES | DOCUMENTS.map(event)))
def test_garbage_gives_valid_text_or_a_stream_error(chunks):
    with suppress(StreamError):
        reply = read_reply(chunks)
        assert reply.encode().decode() == reply
