"""Reads a fact as clauses: who or what, the verb, the rest, and whether it is denied or over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from knowledge.language.rules.tokens import VALUE_KINDS, Token, tokenise
from knowledge.language.rules.vocabulary import GENERIC, PREPOSITIONS, RELATIONS, SINGULAR, VERBS, words
from knowledge.text import content_hash

# Longer facts say too many things for these rules, and are only ever merged with their exact copies.
LONGEST = 400
PRONOUNS = words("he she it they this that you there")
_NO_CONTENT = PREPOSITIONS | words("self 's be not and named that can per")
_VAGUE = GENERIC | VERBS | {"self"}
_CHANGES = words("change move end leave finish join die")


def content(tokens: Iterable[Token]) -> frozenset[str]:
    return frozenset(
        token.word
        for token in tokens
        if token.kind not in (*VALUE_KINDS, "when") and token.word not in _NO_CONTENT
    )


def fragments(words: Iterable[str]) -> set[str]:
    """The distinctive words, with a run of Chinese as its pairs of characters."""
    found = set()
    for word in words:
        if word[0] >= "\u3400" and len(word) > 2:
            found |= {word[start : start + 2] for start in range(len(word) - 1)}
        elif word not in _VAGUE and word[0].isalnum():
            found.add(word)
    return found


@dataclass(frozen=True)
class Clause:
    subject: tuple[Token, ...]
    verb: str
    rest: tuple[Token, ...]
    negated: bool
    past: bool
    progressive: bool
    changed: bool  # it says that something is different from before
    marks: frozenset[str]
    tokens: tuple[Token, ...]

    @cached_property
    def who(self) -> tuple[str, ...]:
        """The subject. A number in it tells which one is meant, and so is no value."""
        said = tuple(
            token.word for token in self.subject if token.word not in ("'s", "can") and token.kind != "when"
        )
        return tuple(word for word in said if word != "project") or said

    @cached_property
    def about(self) -> frozenset[str]:
        return content(self.rest)

    @cached_property
    def values(self) -> dict[str, tuple[str, ...]]:
        kinds = {token.kind for token in self.rest}
        return {
            kind: tuple(token.word for token in self.rest if token.kind == kind)
            for kind in VALUE_KINDS
            if kind in kinds
        }

    @cached_property
    def head(self) -> tuple[Token, ...]:
        """The object, without the preposition before it or the phrases after it."""
        return self._phrases[0][1] if self._phrases else ()

    @cached_property
    def setting(self) -> frozenset[str]:
        """What narrows the clause, such as "at work"."""
        return content(
            token
            for word, phrase in self._phrases[1:]
            if word not in ("from", "to", "over", "instead-of")
            for token in phrase
        )

    def after(self, *prepositions: str) -> tuple[Token, ...]:
        return next((phrase for word, phrase in self._phrases if word in prepositions), ())

    @cached_property
    def _phrases(self) -> list[tuple[str, tuple[Token, ...]]]:
        phrases: list[tuple[str, list[Token]]] = [("", [])]
        for token in self.rest:
            if token.word in PREPOSITIONS:
                phrases.append((token.word, []))
            elif token.kind != "when":
                phrases[-1][1].append(token)
        return [(word, tuple(phrase)) for word, phrase in phrases if phrase]


@dataclass(frozen=True)
class Statement:
    digest: str
    tokens: tuple[Token, ...] = ()
    clauses: tuple[Clause, ...] = ()
    marks: frozenset[str] = frozenset()

    @cached_property
    def topics(self) -> frozenset[str]:
        return content(self.tokens)

    @cached_property
    def is_compound(self) -> bool:
        """Replacing it for one of its parts would lose the others."""
        return len(self.clauses) > 1 or any(token.word == "and" for token in self.tokens)


@lru_cache(maxsize=4096)
def read_statement(text: str) -> Statement:
    if len(text) > LONGEST:
        return Statement(content_hash(text))
    tokens = tokenise(text)
    marks = frozenset(token.word for token in tokens if _is_mark(token))
    clauses: list[Clause] = []
    parts = list(_parts(tokens))
    # In "Actually, I live in Oslo, from now on" the marks stand apart from the clause that they bear on.
    loose = [
        token
        for part in parts
        if not content(one for one in part if not _is_mark(one)) - {""}
        for token in part
        if _is_mark(token)
    ]
    for part in parts:
        if clause := _read_clause(part + loose, clauses[-1] if clauses else None):
            clauses.append(clause)
    if any(clause.progressive and clause.verb in _CHANGES for clause in clauses):
        marks |= {"@maybe"}  # "I am moving to Oslo" has not happened yet
    plain = _without_auxiliaries(
        [token for token in tokens if token.word not in ("", ";") and not _is_mark(token)]
    )
    return Statement(content_hash(text), tuple(plain), tuple(clauses), marks)


def _is_mark(token: Token) -> bool:
    return token.kind == "word" and len(token.word) > 1 and token.word.startswith("@")


def _parts(tokens: list[Token]) -> Iterator[list[Token]]:
    part: list[Token] = []
    for position, token in enumerate(tokens):
        following = next(
            (later for later in tokens[position + 1 :] if later.word and not _is_mark(later)), Token("")
        )
        opens = following.word in ("self", "not") or (
            token.word == "and" and (following.word in VERBS or following.form == "past")
        )
        if token.word == ";" or (
            token.word in ("and", "that") and opens and any(one.word in VERBS or one.form for one in part)
        ):
            yield part
            part = []
        else:
            part.append(token)
    yield part


def _without_auxiliaries(tokens: list[Token]) -> list[Token]:
    kept = []
    for position, token in enumerate(tokens):
        following = next((later for later in tokens[position + 1 :] if later.word != "not"), Token(""))
        if token.word == "be":
            helps = following.word in ("allergic", "be", "deadline", "change") or (
                following.word in VERBS and following.form
            )
        else:
            helps = token.word == "have" and (
                following.form == "past" or following.word in _CHANGES or following.word == "not"
            )
        if not helps:
            kept.append(token)
    return kept


def _read_clause(part: list[Token], previous: Clause | None) -> Clause | None:
    plain = [token for token in part if token.word and not _is_mark(token)]
    tokens = _without_auxiliaries(plain)
    if not content(tokens) and not any(token.kind in VALUE_KINDS for token in tokens):
        return None
    while len(tokens) > 2 and tokens[0].kind == "when":
        tokens = [*tokens[1:], tokens[0]]
    position = _verb_position(tokens)
    verb = tokens[position] if position is not None else Token("")
    before, after = (tokens[:position], tokens[position + 1 :]) if position is not None else (tokens, [])
    negated = sum(token.word == "not" for token in before + after[:1]) % 2 == 1
    before = [token for token in before if token.word != "not"]
    after = after[1:] if after and after[0].word == "not" else after
    length = _subject_length(before, verb)
    subject, rest = before[:length], before[length:] + after
    if previous and previous.verb and (not subject or subject[0].word in PRONOUNS):
        subject = list(previous.subject)
    if verb.word == "be" and _is_inverted(subject, rest):
        subject, rest = rest, subject

    # The first word that can show a tense does: "is allowed" is present, "did not go" past.
    finite = next(
        (
            token
            for token in part
            if token is verb or (token.word in ("", "be", "have") and (token.word or token.form))
        ),
        verb,
    )
    marks = frozenset(token.word for token in part if _is_mark(token))
    return Clause(
        subject=tuple(subject),
        verb=verb.word,
        rest=tuple(rest),
        negated=negated,
        past=finite.form == "past" or "@past" in marks,
        progressive=verb.form == "ing" or (verb.word == "be" and bool(after) and after[0].form == "ing"),
        changed=bool(marks & {"@now", "@new"}),
        marks=marks,
        tokens=tuple(tokens),
    )


def _verb_position(tokens: list[Token]) -> int | None:
    for position, token in enumerate(tokens):
        earlier = tokens[position - 1].word if position else ""
        later = [one.word for one in tokens[position + 1 : position + 4]]
        # "My work email is", "the morning run is": a noun, though it could be a verb.
        is_noun = (
            token.word != "be"
            and earlier not in ("self", "not")
            and (
                earlier == "'s"
                or "be" in later[:2]
                or (token.form == "ing" and VERBS.intersection(later[:1]))
                or (
                    not position
                    and token.word not in _CHANGES
                    and any(one.word in VERBS for one in tokens[1:])
                )
            )
        )
        if token.kind == "word" and token.word in VERBS and not is_noun:
            return position
        denied_of_self = position == 2 and (tokens[0].word, earlier) == ("self", "not")
        after_person = position and (earlier == "self" or tokens[position - 1].kind == "name")
        is_english = (
            token.kind == "word"
            and token.word.isascii()
            and token.word not in _NO_CONTENT | RELATIONS | SINGULAR
        )
        if denied_of_self and is_english and not VERBS.intersection(later[:1]):
            return position
        if (
            after_person
            and is_english
            and (
                token.form == "past"
                or (position == 1 and not VERBS.intersection(later[: 1 if earlier == "self" else 2]))
            )
        ):
            return position
    return None


def _subject_length(before: list[Token], verb: Token) -> int:
    """Chinese puts much between the subject and its verb, and says 我妈妈 for "my mother"."""
    if not verb.word and before and before[0].word == "self":
        return 1
    for position, token in enumerate(before):
        if token.word in ("from", "per") or token.kind == "when":
            return position
    if verb.word in ("allergic", "finish") and len(before) > 1 and before[-1].kind == "han":
        return len(before) - 1
    return len(before)


def _is_inverted(subject: list[Token], rest: list[Token]) -> bool:
    """ "Priya is my manager" tells of my manager."""
    named = bool(subject) and all(token.kind in ("name", "han") for token in subject)
    owned = any(token.word == "'s" for token in rest) and not any(
        token.word in PREPOSITIONS for token in rest
    )
    return named and owned and bool(content(rest) & (SINGULAR | RELATIONS))
