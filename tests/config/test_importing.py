import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from config import importing
from config.importing import PROBLEMS_LISTED, Report, read_json_lines

LINES = '{"a": "café 北京"}\n\n{"b": "x\u2028y"}\n'


def read(content):
    report = Report()
    return list(read_json_lines(importing.decode(io.BytesIO(content)), report, "f")), report


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_every_way_of_saving_reads_alike(encoding, ending):
    records, report = read(LINES.replace("\n", ending).encode(encoding))
    assert records == [("f, line 1", {"a": "café 北京"}), ("f, line 3", {"b": "x\u2028y"})]
    assert report.skipped == 0


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("我住在北京，喜欢吃火锅", "gbk"),
        ("Crème brûlée – “déjà vu”", "cp1252"),
        ("I keep bees. " * 6000 + "Café", "cp1252"),
        ("{}" * 600_000 + "北京", "utf-8"),
        ('{"a":"#$%^&*()__++{}[] ∑∫ 😀😀 ìíîï"}', "utf-8"),
    ],
    ids=["chinese", "western", "western-late", "utf-8-after-the-sample", "symbols"],
)
def test_windows_code_pages(words, encoding):
    assert importing.decode(io.BytesIO(words.encode(encoding))).read() == words


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("- I keep bees\0\n- My café\n", "utf-8"), ("我住在北京，喜欢吃火锅\n", "utf-16-le")],
)
def test_one_zero_byte_is_a_stray_only_in_utf_8(words, encoding):
    assert importing.decode(io.BytesIO(words.encode(encoding))).read() == words


def test_broken_lines_are_reported_by_position(monkeypatch):
    monkeypatch.setattr("config.importing.RECORD_LENGTH", 200_000)
    lines = [b"[1]", b"[" * 100_000, b"x" * 300_000, b'{"ok": 1}', '{"half": "北'.encode()[:-1]]
    records, report = read(b"\n".join(lines))
    assert records == [("f, line 4", {"ok": 1})]
    assert [problem["position"] for problem in report.problems] == [f"f, line {n}" for n in (1, 2, 3, 5)]


def test_a_long_list_of_problems_is_cut_but_counted():
    _, report = read(b"x\n" * (PROBLEMS_LISTED + 7))
    assert len(report.as_json()["problems"]) == PROBLEMS_LISTED
    assert report.as_text().endswith("and 7 more")


@pytest.mark.long
@given(st.binary())
def test_any_bytes_give_objects_or_problems(content):
    records, _ = read(content)
    assert all(isinstance(record, dict) for _, record in records)
