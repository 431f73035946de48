"""Duplicates that share their meaning rather than their words.

A model's vectors put "left knee" as close to "right knee" as to any paraphrase, so they never decide alone.
The guards first settle that two facts agree in numbers, names, negation and who does what, and find the words
in which they differ. Then the sentences must be alike, and so must those words.
"""

import re
from collections.abc import Sequence
from itertools import combinations, groupby, pairwise, takewhile, zip_longest
from math import inf
from operator import eq
from typing import NamedTuple

from knowledge.language.meaning import Likeness
from knowledge.language.rules.domains import choose_domain
from knowledge.language.rules.names import find_names
from knowledge.language.rules.sameness import is_over, prepositions_differ
from knowledge.language.rules.statements import Statement, read_statement
from knowledge.language.rules.tokens import VALUE_KINDS, stem
from knowledge.language.rules.vocabulary import OPPOSITES, RELATIONS, words


class _Bars(NamedTuple):
    """How alike two sentences must be, by what is left when their shared words are taken away."""

    nothing: float
    synonyms: float
    addition: float
    other: float
    words: float  # how alike two words must be to count as synonyms


ENGLISH = _Bars(nothing=0.74, synonyms=0.89, addition=0.92, other=inf, words=0.70)
# The multilingual model finds short texts more alike, and single characters tell it too little to rule by.
CHINESE = _Bars(nothing=0.80, synonyms=0.89, addition=0.955, other=0.96, words=0.88)
# One word moves the vector of a long sentence less, so beyond this many the bar rises.
SHORT = 8
MOST_UNSHARED = 3

# Grammar, and verbs that take their meaning from their object.
_LIGHT = words(
    "self 's be have get do use go take keep of in on at to by with via through as that which there they it "
    "all per - ' \" ` 会 能 被 由 将 得 地 着 所 时 候 中 里 先 去 来 做 进 行 通"
)
_PLAINER = {
    r"\b(?:(?:is|are) (?:required|needed)|ha(?:s|ve) to|needs?|requires?)\b": "must",
    r"必须|一定要|需要|务必|(?<![不主重只想])要(?!求)": " must ",
    r"(?<=[^，。我户])[之以](?=[前后])|通过": "",
    r"(在[^，。]{1,12}?)上(?![班课学线传报海午])": r"\1",
    r"\b(is|are) used to\b": r"\1",
}
# Small closed classes, whose members are each other's nearest neighbours and never mean the same.
_CONTRASTS = RELATIONS.union(
    *OPPOSITES,
    words("not without from before after over instead-of can must only day night week month year"),
    words("buy end lend borrow teach study"),
    "前后左右上下内外东南西北大小高低多少早晚男女正副非无未半过叔舅姑姨伯表堂买借教出入",
)
_ENDING = re.compile(r"(?:[eo]rs?|ists?|ions?|ments?|ness|ings?|ly|al|ed|e?s?)")
_MARKS = words("@maybe @also @brief @new")

Pair = tuple[str, str]


class _Difference(NamedTuple):
    phrases: list[Pair]  # what each says in the other's place; one side may be empty
    shared: int


def find_paraphrases(pairs: Sequence[Pair], likeness: Likeness) -> list[bool]:
    """Whether each pair says the same."""
    differences = {pair: found for pair in pairs if (found := _difference(*pair))}
    if not differences:
        return [False] * len(pairs)
    asked = [
        *differences,
        *(phrases for one in differences.values() for phrases in one.phrases if all(phrases)),
    ]
    scores = {pair: score or 0 for pair, score in zip(asked, likeness(asked), strict=True)}
    return [pair in differences and scores[pair] >= _bar(pair, differences[pair], scores) for pair in pairs]


def _bar(pair: Pair, difference: _Difference, scores: dict[Pair, float]) -> float:
    bars = ENGLISH if _is_latin("".join(pair)) else CHINESE
    if not difference.phrases:
        return bars.nothing
    if all(scores.get(phrases, 0) >= bars.words for phrases in difference.phrases):
        return bars.synonyms
    bar = bars.other if any(map(all, difference.phrases)) else bars.addition
    return 1 - (1 - bar) * min(SHORT / difference.shared, 1)


def _is_latin(text: str) -> bool:
    return not re.search("[\u3400-\u9fff]", text)


def _difference(one: str, other: str) -> _Difference | None:
    """None if they differ whatever their words mean."""
    statements = [read_statement(_plainer(text)) for text in (one, other)]
    if _frame(statements[0]) != _frame(statements[1]) or prepositions_differ(*statements):
        return None
    if any(
        name.text not in b
        for a, b in ((one, other), (other, one))
        for name in find_names(a).names
        if not name.text.isascii()
    ):
        return None
    whole = [_units(statement) for statement in statements]
    if _turns_on_grammar(*whole):
        return None
    first, second = ([unit for unit in units if unit not in _LIGHT] for units in whole)
    if ("have" in whole[0]) == ("have" in whole[1]):  # to teach is to be a teacher, not to have one
        second = [next((unit for unit in first if _share_a_root(unit, own)), own) for own in second]
    shared, unshared = set(first) & set(second), set(first) ^ set(second)
    names = {
        stem(token.word) for statement in statements for token in statement.tokens if token.kind == "name"
    }
    if not shared or unshared & (_CONTRASTS | names) or _swaps_roles(whole, first, second):
        return None
    if max(len(set(units) - shared) for units in (first, second)) > MOST_UNSHARED:
        return None
    # A near miss among drugs or diseases costs too much.
    if unshared and any(choose_domain(text, []) == "medical" for text in (one, other)):
        return None
    phrases = zip_longest(_unshared(first, shared, one), _unshared(second, shared, other), fillvalue="")
    return _Difference(list(phrases), len(shared))


def _plainer(text: str) -> str:
    for pattern, replacement in _PLAINER.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _frame(statement: Statement) -> tuple[object, ...]:
    """What two facts must have exactly alike."""
    tokens = statement.tokens
    values = [token.word for token in tokens if token.kind in (*VALUE_KINDS, "when")]
    denials = sum(token.word == "not" for token in tokens)
    origins = [token.word for before, token in pairwise(tokens) if before.word == "from"]
    return statement.marks & _MARKS, is_over(statement), values, denials, origins


def _units(statement: Statement) -> list[str]:
    """Stems, and single Chinese characters."""
    return [
        stem(word) if token.kind == "name" else word
        for token in statement.tokens
        for word in (token.word if token.kind == "han" else [token.word])
    ]


def _share_a_root(one: str, other: str) -> bool:
    """ "paint" and "painter"."""
    root = len(list(takewhile(bool, map(eq, one, other))))
    return one == other or (root >= 4 and all(_ENDING.fullmatch(word[root:]) for word in (one, other)))


def _turns_on_grammar(one: list[str], other: list[str]) -> bool:
    """Where all else is equal, one small word or the order is the point: "I am a vet", "I have a vet"."""
    if len(one) != len(other):
        return False
    changes = [{a, b} for a, b in zip(one, other, strict=True) if a != b]
    is_reordered = bool(changes) and sorted(one) == sorted(other) and _is_latin("".join(one))
    return is_reordered or (len(changes) == 1 and changes[0] <= _LIGHT)


def _swaps_roles(whole: list[list[str]], first: list[str], second: list[str]) -> bool:
    """ "A calls B" is not "B calls A", though it is "B is called by A"."""
    # Here "I" counts as one of those who act.
    if all("self" in units for units in whole):
        first, second = (
            ["self", *plain] if units[0] == "self" else [*plain, "self"]
            for units, plain in zip(whole, (first, second), strict=True)
        )
    places = [second.index(unit) for unit in dict.fromkeys(first) if unit in second]
    is_passive = [not {"by", "被"}.isdisjoint(units) for units in whole]
    if is_passive[0] != is_passive[1]:
        return len(places) > 2 and places == sorted(places)
    return any(a > b > c for a, b, c in combinations(places, 3))


def _unshared(units: list[str], shared: set[str], text: str) -> list[str]:
    """Its runs of units that the other lacks, as written. One Chinese character is usually half a word."""
    written = {stem(word): word for word in re.findall(r"\w+", text.lower())}
    phrases, before = [], ""
    for is_shared, group in groupby(units, shared.__contains__):
        run = [written.get(unit, unit) for unit in group]
        phrase = (" " if _is_latin(run[0]) else "").join(run)
        if not is_shared:
            phrases.append(before + phrase if len(phrase) == 1 and before + phrase in text else phrase)
        before = phrase[-1]
    return phrases
