import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.command_tables import TABLES, score_failures
from cmdmemory.kinds import Kind, advise
from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.causes import MAX_SIGNATURE, find_cause


def test_more_tools_and_languages():
    """Model-labelled. Most outputs were captured from the tools, and the rest written in their form."""
    assert [score.misses for score in score_failures(TABLES / "more-failures.jsonl")] == [[], []]


@pytest.mark.parametrize(
    ("output", "kind", "advice"),
    [
        ("zsh:1: command not found: jest", Kind.TOOL, "`jest` is not installed"),
        ("bash: 行 1: jest: 未找到命令", Kind.TOOL, "`jest` is not installed"),
        ("Error: Cannot find module 'express'", Kind.MODULE, "`express` is missing"),
        ("make: *** No rule to make target 'docs'.  Stop.", Kind.SCRIPT, "target `docs`"),
        ("Error: environment variable DATABASE_URL is not set", Kind.VARIABLE, "`DATABASE_URL` is not set"),
        ("cat: notes.txt: No such file or directory", Kind.PATH, "`notes.txt` does not exist"),
        ("mkdir: cannot create directory '/opt/x': Permission denied", Kind.PERMISSION, "Permission"),
        ("Error: That port is already in use.", Kind.PORT, "another port"),
        ("git@example.com: Permission denied (publickey).", Kind.LOGIN, "sign in"),
        ("E   AssertionError: assert 'x: command not found' == ''", Kind.CODE, "Change the code"),
    ],
)
def test_advice_is_specific(output, kind, advice):
    cause = find_cause(Command("run"), output)
    assert cause.kind is kind and advice in advise(cause.kind, cause.subject)


def test_long_messages_with_one_beginning_stay_apart():
    assert len({find_cause(Command("run"), f"error: {'word ' * 80}{end}").signature for end in "ab"}) == 2


def test_silent_failures_of_different_commands_stay_apart():
    assert (
        find_cause(Command("make a"), "Exit code 1").signature != find_cause(Command("make b"), "").signature
    )


@pytest.mark.long
@given(
    st.text()
    | st.lists(st.sampled_from(["error: ", "E   ", "\n", "\x1b[", "/a", "'", ":1", " --> a:1"])).map("".join)
)
def test_any_output_has_a_short_signature(output):
    assert 0 < len(find_cause(Command("run"), output).signature) <= MAX_SIGNATURE
