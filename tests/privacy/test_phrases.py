import pytest

from config.privacy.phrases import Erased, Phrases, bury

SAID = "was diagnosed with quetzalitis in Málaga"


@pytest.mark.parametrize(
    ("words", "text", "left"),
    [
        (SAID, "I WAS diagnosed\n  with **quetzalitis** in MÁLAGA.", "I [erased]."),
        (SAID, '{"a": "was diagnosed\\nwith quetzalitis in M\\u00e1laga"}', '{"a": "[erased]"}'),
        (SAID, "?q=was%20diagnosed+with+quetzalitis+in+M%C3%A1laga&n=1", "?q=[erased]&n=1"),
        (SAID, "was diagnosed with quetzalitis in Ma\u0301laga", "[erased]"),
        (SAID, "Asked: I was diagnosed with quetzal… and more", "Asked: I [erased]… and more"),
        ("0123456789abcdef" * 3, "see 0123456789abcdef01234…", "see [erased]…"),
        (SAID, "I was diagnosed with flu, in Málaga", None),
        ("胃溃疡", "我有胃溃疡，\\u80c3\\u6e83\\u75a1", "我有[erased]，[erased]"),
        ("I don't smoke", "I don’t smoke", "[erased]"),
        ("Ann", "Ann's annual planning, ann_2 给Ann", "[erased]'s annual planning, [erased]_2 给[erased]"),
        ("C++", "C++ and C", "[erased] and C"),
        ("1234", "pin 1234, port 12345", "pin [erased], port 12345"),
        ("erased", "[erased] erased", "[erased] [erased]"),
        ("quetzalitis", "myQuetzalitisNotes.md", "my[erased]Notes.md"),
        ("I like tea", "I like teaching, and I like tea.", "I like teaching, and [erased]."),
        ("port 8080", "export 8080, port 80801", None),
        ("quetzalitis", "a%2Cquetzalitis \x1b[31mquetzalitis", "a%2C[erased] \x1b[31m[erased]"),
        ("a.b (c)", "a.b (c) axb c", "[erased] axb c"),
    ],
)
def test_words_are_found_however_they_were_written(words, text, left):
    assert Phrases([words]).blank(text) == (left or text)


def test_erased_words_are_known_by_their_digests(db):
    bury(phrases=[SAID, "胃溃疡"], wholes=["ok"])
    erased = Erased()
    assert erased.blank({"a": [f"I {SAID.upper()}!", "我有胃溃疡。"]}) == {
        "a": ["I [erased]!", "我有[erased]。"]
    }
    assert [erased.holds(text) for text in ("OK.", "ok then", "was diagnosed")] == [True, False, False]
