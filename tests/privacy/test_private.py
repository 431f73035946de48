"""Private tags, and what only looks like one."""

import json

import pytest

from config.hooks.spool import clean_payload
from config.privacy.redaction import scrub
from knowledge.models import Capture


@pytest.mark.parametrize(
    "text",
    [
        "Keys are held as `PKey<Private>` and never cloned.",
        "fn load() -> Result<Rsa<Private>, Error> { Key::<Private>::new() }",
        "It printed this:\nconnect to <private> failed\nand then it stopped.",
        "09:14:02 syncd[311]: account <private> has no quota\n09:14:03 syncd[311]: host=<private>",
        "Wrap it in `<private>` to keep it out.",
        "The <private> tag is closed with a slash.",
        "Close it with </private> at the end.",
    ],
)
def test_what_only_looks_like_a_tag_is_kept(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a PKey<Private> b <private>c</private> d", "a PKey<Private> b [private] d"),
        ("<private>a PKey<Private> b</private> c", "[private] c"),
        ("talk to <private> Ada </private> today", "talk to [private] today"),
        ("a \\u003cprivate\\u003eb\\u003c/private\\u003e c", "a [private] c"),
        ("a &lt;private&gt;b&lt;/private&gt; c <private>d<\\/private> e", "a [private] c [private] e"),
        ("  41\tmy salary\n  42\t</private>\n  43\tpublic", "[private]\n  43\tpublic"),
        ("Notes\n<private>\nmy salary\n", "Notes\n[private, never closed]"),
        ("The door code is <private> 4821", "The door code is [private, never closed]"),
        ("I was diagnosed with <private> lupus", "I was diagnosed with [private, never closed]"),
        ("send it to <private>Ada at home", "send it to [private, never closed]"),
        ("我的工资<private> 三万", "我的工资[private, never closed]"),
    ],
)
def test_a_private_part_is_hidden(text, left):
    assert scrub(text) == scrub(left) == left


def test_a_private_part_may_span_the_lines_of_a_patch():
    lines = [" intro", "+<private>", "+my salary", "+</private>", " outro"]
    cleaned = clean_payload({"tool_response": {"structuredPatch": [{"lines": lines}]}})
    assert cleaned["tool_response"]["structuredPatch"][0]["lines"] == [
        " intro",
        "+[private]",
        "[private]",
        "[private]",
        " outro",
    ]


def test_an_edit_inside_a_private_part_is_hidden():
    edit = {"file_path": "notes.md", "old_string": "salary 80", "new_string": "salary 90"}
    result = {
        "originalFile": "<private>\na\nb\nc\nd\nsalary 80\ne\nf\ng\nh\n</private>",
        "newString": "salary 90",
        "structuredPatch": [{"lines": ["-salary 80", "+salary 90"]}],
    }
    cleaned = json.dumps(clean_payload({"tool_input": edit, "tool_response": result}))
    assert "salary" not in cleaned and "notes.md" in cleaned


@pytest.mark.parametrize(
    ("replaced", "is_kept"), [("salary 80</private> ok", False), ("a <private>salary 80</private> ok", True)]
)
def test_an_edit_that_runs_out_of_a_private_part_is_hidden(replaced, is_kept):
    edit = {"file_path": "notes.md", "old_string": replaced, "new_string": replaced.replace("ok", "fine")}
    result = {"originalFile": "a <private>salary 80</private> ok"}
    cleaned = json.dumps(clean_payload({"tool_input": edit, "tool_response": result}))
    assert "salary" not in cleaned and ("fine" in cleaned) == is_kept


def test_a_tag_that_is_left_open_is_reported(hook, call):
    assert (
        "never closed" in hook("UserPromptSubmit", prompt="Fix the form. <private>I earn 90")["systemMessage"]
    )
    assert "never closed" in call("capture_fact", content="I keep bees <private>and wasps")["notice"]
    assert Capture.objects.get().content == "I keep bees [private, never closed]"
    assert "notice" not in call("capture_fact", content="Keys are a PKey<Private> here")
