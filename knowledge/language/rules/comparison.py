"""How a later fact stands to an earlier one, with no model to ask.

Nothing here retires a fact. A near copy is the same fact, and a likely change is a dispute, in which both
stay and the newer comes first. The texts have "user" in place of the person's name.
"""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from knowledge.language.cues import pattern
from knowledge.language.meaning import COEXISTS, Relation, Verdict
from knowledge.language.rules.vocabulary import CHINESE_KIN, KIN, is_place
from knowledge.language.terms import subject_terms

# Raise it when the keys change: stored facts are then filed again.
EDITION = 3
MOST_KEYS, READ = 16, 600
# The share of the shorter fact's terms that the other must hold.
SOME, MOST = 0.3, 0.7

_SELF = re.compile(r"\b(?:(?:the )?user(?:'s)?|i(?:'m|'ve)?|my|me)\b|用户|我(?!们)", re.ASCII)
_SILENT = re.compile(
    r"\b(?:an?|the|am|is|are|do|does|currently)\b|[的]|目前|!(?![=\w])|[^\w\s+#=<>/*$%!~^&|@-]"
)
# "I live" and "user lives" are the same. Elsewhere an s may matter, as in "https".
_USERS_VERB = re.compile(r"(\buser (?:(?:also|always|never|often|still|\w+ly) )?[a-z]{3,}?)s\b")
_CHANGE = pattern(
    r"\b(?:no longer|any ?more|now|these days|new|again|instead|after all|back|quit|left|gave up|got"
    r"|became|passed)\b",
    r"\b(?:mov|chang|switch|upgrad|downgrad|migrat|replac|renam|stopp|dropp|start|finish|end|cancell?|postpon"
    r"|reschedul|push|rais|lower|increas|reduc|bump|remov|retir|promot|transferr|resign|join)(?:ed|ing)\b",
    r"\b(?:sold|took over|takes over)\b|\b\w+ed from\b|\b(?:ha(?:s|ve)|'ve|was|were)(?: been| \w+ly"
    r"| just)? \w+ed\b",
    r"已经|不再|现在|以后|[改换搬涨降升调迁转戒辞停卖]|延期|推迟|提前|取消|离职|接手|了\W*$",
)
_DENIAL = pattern(r"\b(?:not|never|no|cannot)\b|n't\b|[不没别]")
_DISLIKE = pattern(r"\b(?:hates?|dislikes?|can't stand)\b|讨厌")
_LIKE = pattern(r"\b(?:lik|lov)es?\b|\benjoys?\b|喜欢")
# One more of something, or how things once were, leaves the present as it is.
_ADDITION = pattern(
    r"\b(?:also|as well|too\W*$|(?:an)?other|second|additionally|used to|before that)\b",
    r"也|还|又|另|以前|小时候",
)
# One can like, have or speak many things, so another object is no change.
_MANY = pattern(
    r"\b(?:lik|lov|hat|enjoy|ha[sv]|own|know|speak|play|support|visit|allerg|intoleran|read|need|want|tak|met)\w*",
    r"喜欢|讨厌|爱|会|有|养|过敏|支持|去过",
)
_RULE = pattern(r"\b(?:must|should)\b|必须|应该")
_MOVED_TO = re.compile(r"\b(?:moved|moving|relocated)(?: back| from \w+)? to (\w+(?: [A-Z]\w+)?)")
# What a person has one of at a time, though two facts about it may share no word.
_HOME = pattern(r"\b(?:lives?|living|based) in\b|住在|搬家?[到去回]|定居")
_EMPLOYER = pattern(
    r"\b(?:works?|working|job|started) (?:at|for)\b|\bjoined\b|在.{1,12}(?:工作|上班)|入职|跳槽"
)
_RELATIVE = pattern(rf"\b(?:{KIN})s?\b|{CHINESE_KIN}")
_SUBJECT = pattern(r"(.+?)(?: (?:is|are) |是)")


class _Statement(NamedTuple):
    terms: list[str]  # in order, without the words for the person and for a change
    subject: frozenset[str]  # the terms before its "is"
    attribute: str  # whose home or employer it gives, if any
    is_users: bool
    relatives: frozenset[str]
    changes: bool
    denies: bool


def compare(old: str, new: str) -> Verdict:
    if is_near_copy(old, new):
        return Verdict(Relation.DUPLICATE)
    if len(max(old, new, key=len)) <= READ and not _ADDITION.search(new) and _may_change(old, new):
        return Verdict(Relation.CONFLICT, "The later one may replace the earlier.")
    return COEXISTS


def is_near_copy(one: str, other: str) -> bool:
    """The same words in the same order, but for articles, punctuation and "I" or "user"."""
    return _skeleton(one) == _skeleton(other)


def keys_of(text: str) -> list[str]:
    """What a fact is filed under, so that the few worth comparing with it can be looked up."""
    statement = _read(text)
    longest = sorted(dict.fromkeys(statement.terms), key=len, reverse=True)[:MOST_KEYS]
    return [f"same {_skeleton(text)}", *filter(None, [statement.attribute]), *longest]


def _skeleton(text: str) -> str:
    text = _SELF.sub(" user ", text.casefold().replace("’", "'").replace("n't", " not"))
    text = re.sub(r"(?<=\d)[.:,](?=\d)", "-", re.sub(r"\bhas\b", "have", text))
    return _USERS_VERB.sub(r"\1", " ".join(_SILENT.sub(" ", text).split()))


@lru_cache(maxsize=2048)
def _read(text: str) -> _Statement:
    text = text[:READ].replace("’", "'")
    lower = _LIKE.sub(" like ", _DISLIKE.sub(" not like ", text.casefold())).strip()
    terms = subject_terms(_DENIAL.sub(" ", _CHANGE.sub(" ", _SELF.sub(" ", lower))))
    is_users, relatives = bool(_SELF.match(lower)), frozenset(_RELATIVE.findall(lower))
    moved = _MOVED_TO.search(text)
    if _HOME.search(text) or (moved and is_place(moved[1])):
        attribute = "home"
    else:
        attribute = "employer" if _EMPLOYER.search(text) else ""
    subject = _SUBJECT.match(lower)
    owner = "user" if is_users else "".join(terms[:1])
    return _Statement(
        terms,
        frozenset(subject_terms(_SELF.sub(" ", _CHANGE.sub(" ", subject[1]))) if subject else ()),
        attribute and f"{attribute} of {owner} {sorted(relatives)}",
        is_users,
        relatives,
        changes=bool(_CHANGE.search(lower)),
        denies=bool(_DENIAL.search(lower)),
    )


def _may_change(old_text: str, new_text: str) -> bool:
    old, new = _read(old_text), _read(new_text)
    if old.attribute and old.attribute == new.attribute:
        return True
    if not (old.terms and new.terms) or _are_about_others(old, new) or _leaves_rule_alone(old_text, new_text):
        return False
    shared = len(set(old.terms) & set(new.terms)) / _fewest_terms(old, new)
    if new.changes:
        return shared >= SOME
    if old.subject and old.subject == new.subject and 2 * len(old.subject) >= _fewest_terms(old, new):
        return not _MANY.search(new_text)
    if old.denies != new.denies or _is_task_done(old_text, new_text):
        return shared >= MOST
    return not _MANY.search(new_text) and _gives_another_value(old.terms, new.terms)


def _fewest_terms(old: _Statement, new: _Statement) -> int:
    return min(len(set(old.terms)), len(set(new.terms)))


def _are_about_others(old: _Statement, new: _Statement) -> bool:
    """A fact's first term is mostly its subject, which a change to it must at least mention."""
    if new.relatives - old.relatives or (old.relatives != new.relatives and not new.changes):
        return True
    return (
        not (old.is_users or new.is_users) and old.terms[0] not in new.terms and new.terms[0] not in old.terms
    )


def _leaves_rule_alone(old: str, new: str) -> bool:
    """News of a thing is no change to a rule about it, unless it names what the rule demands, or a number."""
    rule = _RULE.search(old)
    if not rule or _RULE.search(new) or re.search(r"\d", new):
        return False
    return set(subject_terms(old[rule.end() :])).isdisjoint(_read(new).terms)


def _is_task_done(task: str, report: str) -> bool:
    return tells_of_task(task) and not tells_of_task(report)


def _gives_another_value(old: list[str], new: list[str]) -> bool:
    """The two begin alike, and differ in their order, in a number, or in how they end."""
    if sorted(old) == sorted(new):
        return old != new
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    differences = [step for step in steps if step[0] != "equal"]
    if len(differences) != 1 or steps[0][0] != "equal" or differences[0][0] != "replace":
        return False
    _kind, start, end, new_start, new_end = differences[0]
    is_number = any(character.isdigit() for character in "".join(old[start:end]))
    is_short = max(end - start, new_end - new_start) <= max(1, start // 2)
    return is_number or (end == len(old) and is_short)


_TASK = pattern(
    r"\b(?:(?:needs?|ha(?:ve|s)|plan(?:s|ning)?|intends?|promised|going|about|yet|remember) to"
    r"|waiting (?:for|on|to)"
    r"|to-?do\b|follow[- ]up|remind me|undecided|(?:have|has)n't \w+ed|thinking (?:about|of)|considering"
    r"|blocked (?:by|on))",
    r"打算|计划|准备|还没|待办|待定|在等|提醒我|正在考虑|需要|记得|我还?[得要](?!求)",
)


def tells_of_task(fact: str) -> bool:
    """Whether it leaves something to follow up."""
    return bool(_TASK.search(fact))
