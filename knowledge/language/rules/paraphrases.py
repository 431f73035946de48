"""Duplicates that share their meaning rather than their words.

A model's vectors put "left knee" as close to "right knee" as to any paraphrase, so they never decide alone.
The guards first settle that two facts agree in numbers, names, negation and who does what, and find the words
in which they differ. The more those words could matter, the more alike the sentences must be.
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
from knowledge.language.rules.sameness import is_over, roles_differ
from knowledge.language.rules.statements import Statement, read_statement
from knowledge.language.rules.tokens import VALUE_KINDS, stem
from knowledge.language.rules.vocabulary import OPPOSITES, RELATIONS, words


class _Bars(NamedTuple):
    """How alike two sentences must be, by what is left when their shared words are taken away."""

    nothing: float
    synonyms: float
    omission: float
    addition: float  # the later one says more, which a merge would lose
    # How alike two words must be to count as synonyms. Two things of a kind are as alike as most synonyms.
    things: float
    predicates: float


ENGLISH = _Bars(nothing=0.70, synonyms=0.88, omission=0.90, addition=0.95, things=0.94, predicates=0.65)
# The multilingual model finds short texts more alike.
CHINESE = _Bars(nothing=0.78, synonyms=0.88, omission=0.95, addition=0.975, things=0.94, predicates=0.94)
SHORT = 8  # one word moves the vector of a longer sentence less, so the bars rise with its length
MOST_UNSHARED = 4

# Grammar, and verbs that take their meaning from their object.
_LIGHT = words(
    "self 's be have get do use go take keep store manage of in on at to by for with via through as that "
    "which there they it all per - ' \" ` "
    "会 能 被 由 将 得 地 着 所 时 候 中 里 先 去 来 进 行 通 个 那 这 给 归 存 放 起"
)
_PLAINER = {
    r"\b(?:(?:is|are) (?:required|needed)|ha(?:s|ve) to|needs?|requires?)\b": "must",
    r"必须|一定要|需要|务必|(?<![不主重只想])要(?!求)": " must ",
    r"\bwithout\b": "with no",
    r"被(?=[一-鿿]{4})": " by ",  # with so much after it, it names who acts
    r"\b(is|are) used to\b": r"\1",
    r"(?<=[^，。我户])[之以](?=[前后])|通过|一些|一下|一次": "",
    r"保存": "存",
    r"(在[^，。]{1,12}?)上(?![班课学线传报海午])": r"\1",
}
# A fact that has one of these says something else than a fact that lacks it.
_DECISIVE = RELATIONS.union(
    words("from over instead-of can only out up down off back"), "副非无未半过叔舅姑姨伯表堂"
)
# Small closed classes, whose members are each other's nearest neighbours and never mean the same.
_CONTRASTS = frozenset().union(
    *OPPOSITES,
    map(stem, words("before after day night week month year morning afternoon evening")),
    words("buy end lend borrow teach study"),
    "前后左右上下内外东南西北大小高低多少早晚男女买借教出入",
)
_ENDING = re.compile(r"(?:[eo]rs?|ists?|ions?|ations?|ments?|ness|ings?|ly|al|ed|e?s?)")
_PREDICATE = re.compile(r"\b(?:is|are|am|'m|was|were|be|gets?) (?:very |\w+ly )?(\w+)")
_MARKS = words("@maybe @also @brief @new")

Pair = tuple[str, str]


class _Difference(NamedTuple):
    phrases: list[Pair]  # what each says in the other's place; one side may be empty
    shared: int


def find_paraphrases(pairs: Sequence[Pair], likeness: Likeness) -> list[bool]:
    """Whether each earlier and later text say the same."""
    differences = {pair: found for pair in pairs if (found := _difference(*pair))}
    if not differences:
        return [False] * len(pairs)
    asked = [*differences, *(pair for one in differences.values() for pair in one.phrases if all(pair))]
    scores = {pair: score or 0 for pair, score in zip(asked, likeness(asked), strict=True)}
    return [pair in differences and scores[pair] >= _bar(pair, differences[pair], scores) for pair in pairs]


def _bar(pair: Pair, difference: _Difference, scores: dict[Pair, float]) -> float:
    bars = ENGLISH if _is_latin("".join(pair)) else CHINESE
    if not difference.phrases:
        return bars.nothing
    predicates = {word for text in pair for word in _PREDICATE.findall(text)}
    swapped = list(filter(all, difference.phrases))
    if any(scores[one] < (bars.things if predicates.isdisjoint(one) else bars.predicates) for one in swapped):
        return inf
    bar = max(
        bars.addition if not old else bars.omission if not new else bars.synonyms
        for old, new in difference.phrases
    )
    return 1 - (1 - bar) * min(SHORT / difference.shared, 1)


def _difference(one: str, other: str) -> _Difference | None:
    """None if they differ whatever their words mean."""
    statements = [read_statement(_plainer(text)) for text in (one, other)]
    if _frame(statements[0], one) != _frame(statements[1], other) or roles_differ(*statements):
        return None
    whole = [_units(statement) for statement in statements]
    first, second = ([unit for unit in units if unit not in _LIGHT] for units in whole)
    second = [next((unit for unit in first if _share_a_root(unit, own)), own) for own in second]
    shared = set(first) & set(second)
    own = set(first) - shared, set(second) - shared
    if not shared or max(map(len, own)) > MOST_UNSHARED or _are_opposed(*own):
        return None
    if _turns_on_grammar(*whole) or _swaps_roles(whole, first, second):
        return None
    if any(own) and _is_exacting(statements, (one, other), own[0] | own[1]):
        return None
    phrases = zip_longest(_unshared(first, shared, one), _unshared(second, shared, other), fillvalue="")
    return _Difference(list(phrases), len(shared))


def _plainer(text: str) -> str:
    for pattern, replacement in _PLAINER.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _frame(statement: Statement, text: str) -> tuple[object, ...]:
    """What two facts must have exactly alike."""
    tokens = statement.tokens
    values = [token.word for token in tokens if token.kind in (*VALUE_KINDS, "when")]
    denials = sum(token.word == "not" for token in tokens)
    origins = [token.word for before, token in pairwise(tokens) if before.word == "from"]
    is_past = is_over(statement) and not re.search(r"\b(?:is|are)\b", text)
    return statement.marks & _MARKS, is_past, values, denials, origins


def _units(statement: Statement) -> list[str]:
    """Stems, and single Chinese characters."""
    return [
        stem(word) if token.kind == "name" else word
        for token in statement.tokens
        for word in (token.word if token.kind == "han" else [token.word])
    ]


def _is_latin(text: str) -> bool:
    return not re.search("[\u3400-\u9fff]", text)


def _common_length(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(eq, one, other))))


def _share_a_root(one: str, other: str) -> bool:
    """ "paint" and "painter"."""
    root = _common_length(one, other)
    return one == other or (root >= 4 and all(_ENDING.fullmatch(word[root:]) for word in (one, other)))


def _are_opposed(one: set[str], other: set[str]) -> bool:
    """Words that differ only in a prefix are opposites, as "encrypt" and "decrypt" are."""
    return bool(
        (one | other) & _DECISIVE
        or (one & _CONTRASTS and other & _CONTRASTS)
        or any(_common_length(a[::-1], b[::-1]) >= 4 for a in one for b in other)
    )


def _is_exacting(statements: list[Statement], pair: Pair, unshared: set[str]) -> bool:
    """No other name will do for a name, and a near miss among drugs or diseases costs too much."""
    tokens = (token for statement in statements for token in statement.tokens)
    chinese = [name.text for text in pair for name in find_names(text).names if not name.text.isascii()]
    return (
        any(token.kind == "name" and stem(token.word) in unshared for token in tokens)
        or any(not unshared.isdisjoint(name) for name in chinese)
        or any(choose_domain(text, []) == "medical" for text in pair)
    )


def _turns_on_grammar(one: list[str], other: list[str]) -> bool:
    """Where all else is equal, one small word or the order is the point: "I am a vet", "I have a vet"."""
    if len(one) != len(other):
        return False
    changes = [{a, b} for a, b in zip(one, other, strict=True) if a != b]
    is_reordered = bool(changes) and sorted(one) == sorted(other) and _is_latin("".join(one))
    return is_reordered or (len(changes) == 1 and changes[0] <= _LIGHT)


def _swaps_roles(whole: list[list[str]], first: list[str], second: list[str]) -> bool:
    """ "A calls B" is not "B calls A", though it is "B is called by A"."""
    places = [second.index(unit) for unit in dict.fromkeys(first) if unit in second]
    if ("by" in whole[0]) != ("by" in whole[1]):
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
