"""The keys under which a fact is filed, by which the few worth comparing with a new one are looked up.

Every fact is filed under narrow keys and broad ones. Only one that tells of a change looks under the broad.
"""

from collections.abc import Iterable

from knowledge.language.rules.attributes import attribute_of
from knowledge.language.rules.sameness import skeleton
from knowledge.language.rules.statements import Clause, Statement, content
from knowledge.language.rules.vocabulary import CUMULATIVE_VERBS, GENERIC, OPPOSITES, PRODUCT_KINDS, VERBS

# Raise it when the keys or the tables behind them change: stored facts are then filed again.
EDITION = 1
MOST_CLAUSES = 3
MOST_TOPICS = 8
_KIND_OF = {word: min(kind) for kind in (*PRODUCT_KINDS, *OPPOSITES) for word in kind}
_VAGUE = GENERIC | VERBS | {"self"}


def fragments(words: Iterable[str]) -> set[str]:
    """The distinctive words, with a run of Chinese as its pairs of characters."""
    found = set()
    for word in words:
        if word[0] >= "\u3400" and len(word) > 2:
            found |= {word[start : start + 2] for start in range(len(word) - 1)}
        elif word not in _VAGUE and word[0].isalnum():
            found.add(word)
    return found


def under_way(clause: Clause) -> set[str]:
    """The topics of "I am writing my thesis"."""
    return fragments(clause.about) if clause.progressive and not clause.past else set()


def done(clause: Clause) -> set[str]:
    """The topics of "I submitted my thesis"."""
    return fragments(content(clause.head)) if clause.past and not clause.changed else set()


def filing_keys(statement: Statement) -> set[str]:
    broad = _broad(statement)
    return (
        _narrow(statement)
        | broad
        | {f"doing {clause.who} {word}" for clause in _standing(statement) for word in under_way(clause)}
        | ({f"changed {key}" for key in broad} if _tells_of_change(statement) else set())
    )


def lookup_keys(statement: Statement, *, late: bool) -> list[str]:
    """A `late` fact also looks for the changes that may have overtaken it."""
    keys = sorted(_narrow(statement))
    keys += [f"doing {clause.who} {word}" for clause in statement.clauses for word in sorted(done(clause))]
    if _tells_of_change(statement):
        return keys + sorted(_broad(statement))
    return keys + sorted(f"changed {key}" for key in _broad(statement) if late)


def related_keys(statement: Statement) -> list[str]:
    """For a model, which can use looser matches than the rules can."""
    return sorted(_narrow(statement)) + sorted(_broad(statement))


def _tells_of_change(statement: Statement) -> bool:
    return any(clause.changed or clause.negated for clause in statement.clauses)


def _narrow(statement: Statement) -> set[str]:
    keys = (
        {"same " + " ".join(sorted(token.word for token in skeleton(statement)))}
        if statement.tokens
        else set()
    )
    for clause in _standing(statement):
        about = sorted({_KIND_OF.get(word, word) for word in clause.about})
        keys.add(f"frame {clause.who} {clause.verb} {about}")
        if attribute := attribute_of(clause):
            keys.add(f"attribute {clause.who} {attribute.name}")
        elif clause.verb in ("be", "prefer", "drive", "report") and (clause.who, clause.verb) != (
            ("self",),
            "be",
        ):
            keys.add(f"verb {clause.who} {clause.verb}")
    return keys


def _broad(statement: Statement) -> set[str]:
    keys = set()
    for clause in _standing(statement):
        topics = sorted(fragments([*clause.who, *clause.about]), key=lambda word: (-len(word), word))[
            :MOST_TOPICS
        ]
        keys |= {f"topic {_KIND_OF.get(word, word)}" for word in topics}
        # Under its subject as well, since many people's facts can share a word.
        keys |= {f"topic {clause.who} {word}" for word in topics[:4] if word not in clause.who}
        if subject := [word for word in clause.who if word != "self"]:  # "my rent" is "the rent"
            keys.add(f"subject {subject}")
        verbs = {
            clause.verb,
            *(clause.about & VERBS),
            *({"finish": ["study"], "change": ["use"]}.get(clause.verb, [])),
        }
        keys |= {f"verb {clause.who} {verb}" for verb in verbs - CUMULATIVE_VERBS - {"", "be"}}
    return keys


def _standing(statement: Statement) -> list[Clause]:
    return [clause for clause in statement.clauses if clause.changed or not clause.past][:MOST_CLAUSES]
