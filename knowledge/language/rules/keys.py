"""The keys under which a fact is filed, by which the few worth comparing with a new one are looked up.

Every fact is filed under narrow keys and broad ones. Only one that tells of a change is compared with all
that it finds under the broad; any other is compared with the few that share most of them.
"""

from collections.abc import Iterable

from knowledge.language.meaning import Keys
from knowledge.language.rules.changes import attribute_of, done, under_way
from knowledge.language.rules.sameness import skeleton
from knowledge.language.rules.statements import Clause, Statement, fragments
from knowledge.language.rules.vocabulary import CUMULATIVE_VERBS, OPPOSITES, PRODUCT_KINDS, VERBS

# Raise it when the keys or the tables behind them change: stored facts are then filed again.
EDITION = 2
USER_NAME_KEY = "name of the user"
MOST_CLAUSES = 3
MOST_TOPICS = 20
_KIND_OF = {word: min(kind) for kind in (*PRODUCT_KINDS, *OPPOSITES) for word in kind}


def keys_for(statement: Statement) -> Keys:
    narrow, topics = _narrow(statement), _topics(statement)
    broad = topics | _broad(statement)
    doing = {f"doing {clause.who} {word}" for clause in _standing(statement) for word in under_way(clause)}
    did = [f"doing {clause.who} {word}" for clause in statement.clauses for word in sorted(done(clause))]
    changes = sorted(f"changed {key}" for key in broad)
    if any(clause.changed or clause.negated for clause in statement.clauses):
        sought = sorted(narrow) + did + sorted(broad)
        return Keys(narrow | broad | doing | set(changes), sought, [], sorted(narrow | broad))
    return Keys(narrow | broad | doing, sorted(narrow) + did, changes, sorted(narrow | broad))


def _topics(statement: Statement) -> set[str]:
    return {f"topic {_KIND_OF.get(word, word)}" for word in _longest(statement.topics)[:MOST_TOPICS]}


def _longest(words: Iterable[str]) -> list[str]:
    return sorted(fragments(words), key=lambda word: (-len(word), word))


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
        topics = _longest([*clause.who, *clause.about])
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
