"""Whether a fact leaves something to follow up, and whether a later one reports that done."""

import re
from datetime import date

from knowledge.language.dates import RELATIVE, Dated
from knowledge.language.rules.tokens import form_of, stem
from knowledge.language.rules.vocabulary import ONGOING_VERBS, words

_UNFINISHED = re.compile(
    r"\b(?:(?:needs?|ha(?:ve|s)|plan(?:s|ning)?|intends?|promised|going|about|yet) to|waiting (?:for|on|to)"
    r"|to-?do\b|follow[- ]up|remind me|undecided|(?:have|has)n't decided|thinking (?:about|of)|considering"
    r"|blocked (?:by|on))|打算|计划|准备|还没|待办|待定|在等|提醒我|正在考虑|需要去|记得",
    re.IGNORECASE,
)
# The person's own task, up to its deadline or its reason.
_TASK = re.compile(
    r"(?:(?:i|we|(?:the )?user)(?:'m|'re| am| is| are| still| really| also)* "
    r"(?:needs?|ha(?:ve|s)|plan(?:s|ning)?|intends?|promised|going) to |(?:remember|remind me) to |to-?do: ?"
    r"|(?:我们?|用户)[还也]?(?:[^，。；]{1,8}前)?(?:需要|打算|计划|准备|得|要(?!求))|记得|提醒我|待办[:：])"
    r"(?:[^，。；]{1,10}前)?(.+?)(?= (?:before|by|until|so|because|on|soon)\b|[,;，。；]|\.(?: |$)|$)",
    re.IGNORECASE,
)
_HABIT = re.compile(r"\b(?:always|every|each|daily|whenever)\b|每|总是", re.IGNORECASE)
_NOT_DONE = re.compile(
    r"n't\b|\b(?:not|never|if|will|should|must|almost|tried|failed)\b|[没未不?？]|失败", re.IGNORECASE
)
_SPEAKER = re.compile(r"(?:i|we|(?:the )?user)\b(?!'s)|我|用户|已", re.IGNORECASE | re.ASCII)
_PASSIVE = re.compile(r"\b(?:is|are|was|were|been|got)\b|[了已完]")
_UNIT = re.compile(r"[^\W\u3400-\u9fff]+|[\u3400-\u9fff]")
_GRAMMAR = words("a an the my our his her their s user 把 给 的 了 一 下 去 个 先 再")


def is_unfinished(text: str, dated: Dated | None, said: date) -> bool:
    is_ahead = bool(dated and dated.start and dated.start > said)
    return is_ahead or bool(_UNFINISHED.search(text) or _TASK.match(text))


def reports_done(task: str, report: str) -> bool:
    """ "I need to rotate the key", then "I rotated the key" or "The key was rotated"."""
    match = _TASK.match(task)
    if not match or _HABIT.search(task) or _NOT_DONE.search(report) or _TASK.match(report):
        return False
    wanted, told = _units(match[1]), _units(report)
    if len(wanted) < 2 or not set(map(stem, wanted)) <= set(map(stem, told)):
        return False
    verb = stem(wanted[0])
    if report.isascii():
        # What one has to take or use, one has to take again.
        is_past = any(stem(word) == verb and form_of(word) == "past" for word in told)
        is_done = is_past and verb not in map(stem, ONGOING_VERBS)
    else:
        is_done = _PASSIVE.search(report) is not None
    is_passive = stem(told[0]) in map(stem, wanted) and (stem(told[0]) == verb or _PASSIVE.search(report))
    return is_done and bool(_SPEAKER.match(report) or is_passive)


def _units(text: str) -> list[str]:
    """Its words, or in Chinese its characters, without those for time."""
    for pattern in RELATIVE:
        text = pattern.sub(" ", text)
    return [unit for unit in _UNIT.findall(text.lower()) if unit not in _GRAMMAR]
