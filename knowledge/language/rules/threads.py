"""Whether a fact leaves something to follow up."""

import re
from datetime import date

from knowledge.language.dates import Dated

_UNFINISHED = re.compile(
    r"\b(?:(?:needs?|ha(?:ve|s)|plan(?:s|ning)?|intends?|promised|going|about|yet) to|waiting (?:for|on|to)"
    r"|to-?do\b|follow[- ]up|remind me|undecided|(?:have|has)n't decided|thinking (?:about|of)|considering"
    r"|blocked (?:by|on))|打算|计划|准备|还没|待办|待定|在等|提醒我|正在考虑|需要去|记得",
    re.IGNORECASE,
)


def is_unfinished(text: str, dated: Dated | None, said: date) -> bool:
    return bool(dated and dated.start and dated.start > said) or _UNFINISHED.search(text) is not None
