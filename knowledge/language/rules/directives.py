"""Whether a sentence tells the assistant what to do, and whether it says of itself that this is to last."""

import re

from knowledge.language.cues import pattern, speaks_of_work
from knowledge.language.rules.vocabulary import COMMANDS

_VERB = f"(?:{'|'.join(sorted(COMMANDS))})"
LEAD_IN = re.compile(
    r"^(?:[-*•] +|\d[.)] +|(?:hi|hello|hey|oh|ok|okay|yeah|yes|no|so|well|also|and|but|btw|by the way|fyi"
    r"|actually"
    r"|first(?:ly| off| of all)?|second(?:ly)?|third(?:ly)?|next|then|lastly|finally|additionally"
    r"|likewise|similarly"
    r"|just so you know|for context)\b[,:!]? +|(?:note|update)[,:] +|(?:你好|对了|另外|顺便说一下|其实"
    r"|还有)[，：,]?)+",
    re.IGNORECASE,
)
_ASKS = (
    r"(?:please|pls|(?:can|could) (?:you|we)|(?:want|need|like|expect|ask|require)\w* you to|let'?s"
    r"|feel free to"
    r"|(?:you|we)(?:'ll| will)? (?:should|must|need to|have to|are to)|(?:make|be) sure (?:to|you)"
    r"|ensure (?:that )?you"
    r"|(?:remember|forget) to|(?:important|crucial|essential) (?:to|that you))(?: also| just)?"
)
_CLAUSE_START = rf"(?:^|[,:;—] ?| - |\b(?:and|but|so|then|also|{_ASKS}) )"
_ORDER = pattern(
    rf"(?:^|[,:;] )(?:just |always |never |only |don'?t |do not )?{_VERB}\b(?! (?:\w+ )?(?:is|are|was|has"
    r"|fail\w*)\b)",
    r"\b(?:should|must|make sure)\b|不要|(?:^|[，；])别|必须|务必|不能|不许|一律|统一|只[能用许]",
)
_REQUEST = pattern(rf"\b(?:{_ASKS}|ensure|importance of)\b|请|要|别|先|记得|都用|帮我")
_FROM_NOW_ON = pattern(
    r"\b(?:from (?:now|here) on|from this point|(?:going|moving) forward|in (?:the )?future|henceforth"
    r"|as a rule"
    r"|(?:every|each) time|whenever|at all times|by default|(?:in|for) this (?:repo|repository|project"
    r"|codebase))\b",
    r"以后|今后|往后|从现在[起开]|每次|每回|这个(?:仓库|项目)里?",
)
_WITHOUT_EXCEPTION = pattern(
    rf"{_CLAUSE_START}(?:we )?(?:always|never(?: ever)?|(?:don'?t|do not) ever) {_VERB}\b(?! (?:to"
    r"|again)\W*$)",
    r"\b(?:must|should|shall|may|are to|is to) (?:always|never|not ever)\b|\b(?:must|should)(?: not"
    r"|n'?t)\b.*\bever\b",
    r"\b(?:is|are) always\b.*\bnever\b",
    r"^we (?:only use|(?:use|don'?t use|do not use)\b.*\b(?:here|not|never|instead of))\b",
    r"(?:永远|千万|绝对)(?:不要|别|不能)|一律|严禁|禁止|不许|不准|(?:都|总是|始终)(?:要|必须|得)|统一[用走放]",
)
# These make a request about code into a convention: "in your functions", "when naming", "all class names".
_CONSTRUCT = (
    r"(?:function|method|class|variable|attribute|argument|name|module|test|commit|message|comment)e?s"
)
_HABITUAL = pattern(
    rf"\b(?:(?:in|into|to|for|with|all|of) (?:your|our) (?:\w+ ){{0,2}}(?:{_CONSTRUCT}|code)"
    rf"|all (?:\w+ ){{1,3}}names)\b",
    r"^(?:when|while) \w+ing\b|\byou to (?:start|stop|begin) \w+ing\b|\b(?:always|consistently) \w+ing\b",
)
_ADDS_TO_A_LIST = pattern(
    r"^(?:second(?:ly)?|third(?:ly)?|lastly|additionally|likewise|similarly)\b|^(?:其次|第[二三])"
)
_MOMENTARY = pattern(
    r"\b(?:yet|for now|right now|this time|this once|today|tonight|tomorrow|for the moment|this (?:task"
    r"|pr))\b",
    r"暂时|这次|今天|先不|先别",
)
# What sets a way of working apart from a task.
_RESTRAINS = pattern(
    r"\b(?:don'?t|not|never|always|only|without|instead|before|first|make sure|avoid)\b",
    r"不|别|先|只|必须|之前",
)


def is_order(sentence: str) -> bool:
    return bool(_ORDER.search(LEAD_IN.sub("", sentence)))


def is_request(sentence: str) -> bool:
    return is_order(sentence) or bool(_REQUEST.search(sentence))


def is_lasting_instruction(sentence: str) -> bool:
    text = LEAD_IN.sub("", sentence)
    is_question = text.endswith(("?", "？")) and not re.match("(?:can|could) you", text, re.IGNORECASE)
    if is_question or is_momentary(text):
        return False
    if _WITHOUT_EXCEPTION.search(text):
        return True
    if _FROM_NOW_ON.search(text):
        return is_request(_FROM_NOW_ON.sub("", text).lstrip(" ,，"))
    return is_request(text) and bool(_HABITUAL.search(text)) and speaks_of_work(text)


def adds_an_instruction(sentence: str) -> bool:
    """Whether it lasts if the instruction before it does, as in "Secondly, use …"."""
    return bool(_ADDS_TO_A_LIST.search(sentence)) and is_request(sentence) and not is_momentary(sentence)


def is_momentary(sentence: str) -> bool:
    return bool(_MOMENTARY.search(sentence))


def restrains(sentence: str) -> bool:
    return bool(_RESTRAINS.search(sentence))
