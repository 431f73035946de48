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

from knowledge.language.cues import RULE, kind_of
from knowledge.language.meaning import Likeness
from knowledge.language.rules.domains import choose_domain
from knowledge.language.rules.names import find_names
from knowledge.language.rules.sameness import is_over, roles_differ
from knowledge.language.rules.statements import Statement, read_statement
from knowledge.language.rules.tokens import VALUE_KINDS, stem
from knowledge.language.rules.vocabulary import OPPOSITES, PAST_FORMS, RELATIONS, words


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
    r"^(?:(?:we|i|(?:the )?(?:user|team)) uses? (.+?)|(.+?) (?:is|are) used) to (?!\w+ing\b)(.*\w)\W*$": (
        r"\3 with \1\2"
    ),
    r"\b(?:is|are) (?:not allowed|forbidden)(?: to)?\b": "must not",
    r"\bwhile\b": "when",
    r"\b(?:feels?|seems?)(?= (?!like\b|to\b))": "is",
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
_PASSIVE = re.compile(
    rf"\b(?:is|are|gets?|be) (?:\w+ly )?(?:\w{{2,}}ed|{'|'.join(PAST_FORMS)})\b(?: (with)\b)?"
)
# Whom a passive sentence leaves unsaid.
_NOBODY = re.compile(r"^(?:the|our) (?:system|team) (?=\w+s\b)", re.IGNORECASE)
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
    texts = _aligned(one, other)
    statements = list(map(read_statement, texts))
    if _frame(statements[0], one) != _frame(statements[1], other) or roles_differ(*statements):
        return None
    whole = [_units(statement) for statement in statements]
    light = _LIGHT | _implied(texts, whole)
    first, second = ([unit for unit in units if unit not in light] for units in whole)
    second = [next((unit for unit in first if _share_a_root(unit, own)), own) for own in second]
    shared = set(first) & set(second)
    # The tables may have put a plain word in the place of one that both have: "built with" comes to "use".
    shared |= {*first, *second} & _written(texts[0]).keys() & _written(texts[1]).keys()
    own = set(first) - shared, set(second) - shared
    if not shared or max(map(len, own)) > MOST_UNSHARED or _are_opposed(*own):
        return None
    if _turns_on_grammar(*whole) or _swaps_roles(texts, whole, first, second):
        return None
    if any(own) and _is_exacting(statements, (one, other), own[0] | own[1]):
        return None
    phrases = zip_longest(_unshared(first, shared, one), _unshared(second, shared, other), fillvalue="")
    return _Difference(list(phrases), len(shared))


def _plainer(text: str) -> str:
    for pattern, replacement in _PLAINER.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _aligned(one: str, other: str) -> Pair:
    """Both in plainer grammar. Beside a passive, "the team" or "the system" adds nothing."""
    first, second = _plainer(one), _plainer(other)
    if bool(_PASSIVE.search(first)) == bool(_PASSIVE.search(second)):
        return first, second
    return _NOBODY.sub("we ", first), _NOBODY.sub("we ", second)


def _implied(texts: Pair, whole: list[list[str]]) -> set[str]:
    """An instruction says "must" without the word."""
    are_rules = all(kind_of(text) == RULE and text.isascii() for text in texts)
    return {"must"} if are_rules and not any("self" in units for units in whole) else set()


def _frame(statement: Statement, text: str) -> tuple[object, ...]:
    """What two facts must have exactly alike."""
    tokens = statement.tokens
    values = [token.word for kind in (*VALUE_KINDS, "when") for token in tokens if token.kind == kind]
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


def _common_length(one: Sequence[str], other: Sequence[str]) -> int:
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
    # An adverb may stand anywhere, unless it is "only".
    adverbs = {unit for unit in one if unit[-2:] == "ly" and one.count(unit) == other.count(unit)} - _DECISIVE
    one, other = ([unit for unit in units if unit not in adverbs] for units in (one, other))
    changes = [{a, b} for a, b in zip(one, other, strict=True) if a != b]
    if changes and sorted(one) == sorted(other):  # Chinese moves a phrase freely
        return _is_latin("".join(one)) or _exchanges_two(one, other)
    return len(changes) == 1 and changes[0] <= _LIGHT | _CONTRASTS


def _exchanges_two(one: list[str], other: list[str]) -> bool:
    """Whether two phrases have changed places around a third."""
    start, end = _common_length(one, other), len(one) - _common_length(one[::-1], other[::-1])
    one, other = one[start:end], other[start:end]
    cuts = ((a, b) for a, b in combinations(range(1, len(one)), 2) if one[b] == other[0])
    return any(one[b:] + one[a:b] + one[:a] == other for a, b in cuts)


def _swaps_roles(texts: Pair, whole: list[list[str]], first: list[str], second: list[str]) -> bool:
    """ "A calls B" is not "B calls A", though it is "B is called by A" or "with A"."""
    places = [second.index(unit) for unit in dict.fromkeys(first) if unit in second]
    agents = [{unit for before, unit in pairwise(units) if before in ("by", "with")} for units in whole]
    if all(some.intersection(first, second) for some in agents) and agents[0].isdisjoint(agents[1]):
        return True
    passives = [found for text in texts if (found := _PASSIVE.search(text))]
    names_a_tool = len(passives) == 1 and passives[0][1] and not all(" with " in text for text in texts)
    if ("by" in whole[0]) != ("by" in whole[1]) or names_a_tool:
        return len(places) > 1 and places == sorted(places)
    return any(a > b > c for a, b, c in combinations(places, 3))


def _written(text: str) -> dict[str, str]:
    return {stem(word): word for word in re.findall(r"\w+", text.lower())}


def _unshared(units: list[str], shared: set[str], text: str) -> list[str]:
    """Its runs of units that the other lacks, as written. One Chinese character is usually half a word."""
    written, phrases, before = _written(text), [], ""
    for is_shared, group in groupby(units, shared.__contains__):
        run = [written.get(unit, unit) for unit in group]
        phrase = (" " if _is_latin(run[0]) else "").join(run)
        if not is_shared:
            phrases.append(before + phrase if len(phrase) == 1 and before + phrase in text else phrase)
        before = phrase[-1]
    return phrases
