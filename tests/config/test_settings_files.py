import itertools
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config.errors import FamiliarError
from config.settings_files import edit_json, parse_json, read_json, rewrite

STRING = r'"(?:[^"\\]|\\.)*"'
values = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text('ab"\\,:{}[]\n好', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from('abc"好'), inner, max_size=3),
    max_leaves=12,
)
documents = st.dictionaries(st.sampled_from("abcd"), values)
texts = st.builds(
    lambda document, indent, newline: (json.dumps(document, indent=indent) + "\n").replace("\n", newline),
    documents,
    st.sampled_from([None, 0, 2, 4, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
)


@given(texts, documents)
def test_rewritten_text_holds_exactly_the_new_document(text, new):
    assert json.dumps(json.loads(rewrite(text, new))) == json.dumps(new)


@given(texts, values)
def test_adding_a_key_and_removing_it_gives_the_same_bytes(text, value):
    old = json.loads(text)
    assert rewrite(rewrite(text, old | {"z": value}), old) == text


@st.composite
def commented(draw):
    """With comments in any gap, and trailing commas."""
    text, numbers = draw(texts), itertools.count()

    def annotate(token):
        note = draw(st.sampled_from(["", "", ' /* N{}, "] */', ' // N{}, "]\n'])).format(next(numbers))
        return token[0] if token[0][0] == '"' else token[0] + note

    def add_comma(token):
        return token[0] + ("," if token[0][0] != '"' and draw(st.booleans()) else "")

    text = re.sub(rf"{STRING}|\w(?=\s*[\]}}])", add_comma, text)
    return re.sub(rf"{STRING}|[{{\[,:}}\]]|\w+", annotate, text)


@pytest.mark.long
@given(commented(), documents, values)
def test_comments_stay(text, new, value):
    old = parse_json(text, "x", comments=True)
    assert parse_json(rewrite(text, new), "x", comments=True) == new
    added = rewrite(text, old | {"z": value})
    assert re.findall(r"N\d+", added) == re.findall(r"N\d+", text)
    assert rewrite(added, old) == text


def allow(document):
    document["allow"].append("好")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_change_shows(tmp_path, encoding):
    text = '{\r\n\t"z" : 1.50,\r\n\r\n\t"e": "\\u00e9",\r\n\t"allow": ["a", "b"]\r\n}'
    path = tmp_path / "settings.json"
    path.write_bytes(text.encode(encoding))
    assert edit_json(path, allow)
    assert path.read_bytes() == text.replace('"b"', '"b", "好"').encode(encoding)


def test_a_symlink_and_the_mode_stay(tmp_path):
    real, link = tmp_path / "real.json", tmp_path / "link.json"
    real.write_text('{"allow": []}')
    real.chmod(0o640)
    link.symlink_to(real)
    edit_json(link, allow)
    assert link.is_symlink()
    assert (read_json(real), real.stat().st_mode & 0o777) == ({"allow": ["好"]}, 0o640)


def test_another_programs_write_is_not_lost(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text('{"allow": []}')

    def slowly(document):
        path.write_text('{"allow": ["theirs"]}')
        allow(document)

    edit_json(path, slowly)
    assert read_json(path) == {"allow": ["theirs", "好"]}


def test_no_change_makes_no_file(tmp_path):
    assert not edit_json(tmp_path / "new" / "settings.json", lambda document: None)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("raw", [b'{"allow": [],}', b"[]", b'{"a": NaN}', b'{"a": "\xe9"}', b"[" * 100_000])
def test_a_file_that_does_not_parse_is_named_and_left(tmp_path, raw):
    path = tmp_path / "settings.json"
    path.write_bytes(raw)
    with pytest.raises(FamiliarError, match=r"settings\.json"):
        edit_json(path, allow)
    assert path.read_bytes() == raw
