"""The sentences of a message in which the person says something lasting about themselves."""

import re
from collections.abc import Iterable

from knowledge.language.rules.comparison import fragments
from knowledge.language.rules.statements import read_statement
from knowledge.language.rules.vocabulary import CHINESE_RELATIONS, OCCUPATIONS, RELATIONS

MOST = 10
_PASTED = re.compile(
    r"```.*?(?:```|\Z)|^[ \t]*>.*?$|^(?: {4}|\t).*?$|\"[^\"\n]{12,}\"|“[^”]{6,}”"
    r"|<(\w[\w-]{0,40})[^<>]{0,200}>.*?(?:</\1>|\Z)",
    re.DOTALL | re.MULTILINE,
)
# What follows these is somebody else's voice, or make-believe.
_OTHER_VOICE = re.compile(
    r"\b(?:pretend|imagine|suppose|role-?play|translate|proofread|rewrite"
    r"|rephrase|wrote|writes|for example|e\.g\.)\b|假设|假装|扮演|翻译|润色|比如"
    r"|^(?!note|fyi|btw|remember|update|correction|also)\w{2,20}(?: \w{2,20})?[:：]",
    re.IGNORECASE | re.MULTILINE,
)
_SENTENCE_END = re.compile(r"(?<!\bDr\.)(?<!\bMr\.)(?<!\bMs\.)(?<!\bMrs\.)(?<=[.!?;])\s+|(?<=[。！？；])|\n")
_LEAD_IN = re.compile(
    r"^(?:(?:hi|hello|hey|oh|ok|okay|so|well|also|and|but|btw|by the way|fyi|actually"
    r"|note|update|just so you know|for context|(?:please )?remember(?: that)?)\b[,:!]? +"
    r"|(?:你好|对了|另外|顺便说一下|请?记住|其实)[，：,]?)+",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r",? (?:(?:so|and|but) (?:please|can|could|don't|do not|what|how|find|suggest|keep|make|give|help)"
    r"|please|can you|could you)\b.*|, (?:what|how|which|where|any)\b.*"
    r"|[，,](?:所以|请|帮我|你|能不能|有什么|给我|推荐).*",
    re.IGNORECASE,
)
_KIN = "|".join(sorted(RELATIONS))
_LASTING = re.compile(
    r"i(?:'m| am)(?: also| now| not| no longer| severely| currently)* (?:allergic|intolerant|lactose|vegan"
    r"|vegetarian|diabetic|pregnant|married|single|divorced|engaged|based in|left-handed|colou?r-?blind"
    r"|\d\d years old|(?-i:from [A-Z])"
    rf"|an? (?:[\w-]+ ){{0,2}}(?:{'|'.join(sorted(OCCUPATIONS))}|vegan|vegetarian)\b)"
    r"|i(?:'ve| have)?(?: also| now| really| just| recently| still| don't| do not| no longer| can't"
    r"| currently)* (?:live|work (?:at|for|as|in|from|remotely)|prefer|like|love|hate|dislike|enjoy|stand"
    r"|speak|(?-i:(?:moved|relocated) to [A-Z]\w+)|grew up|was born|was diagnosed|got married|go by|eat|drink"
    r"|smoke|drive an?|take \w+ (?:for|daily|every|\d+ ?mg)"
    rf"|quit (?:smoking|drinking|my job)|have (?:an? |two |three |\d )?(?:\w+ )?(?:{_KIN}|allergy|asthma"
    r"|diabetes|adhd)s?)\b"
    r"|i (?:always|never|usually) (?:use|eat|drink|work|write|take|wake)\b|call me (?-i:[A-Z])"
    r"|my (?:\w+ )?(?:name|birthday|time ?zone|pronouns|blood type|hometown|favou?rite \w+) (?:is|are)\b"
    rf"|my (?:{_KIN})(?:'s (?:name|birthday))?(?-i:,? [A-Z]\w+,?)? (?:is|lives|works|has|loves|likes)\b"
    r"|我(?:现在|已经|一直|也|很|最|不再?|特别|非常|比较|更|刚|最近|上个月|去年)*(?:叫|姓|住在|搬到|搬去|来自"
    r"|喜欢|讨厌|爱[吃喝]|不[吃喝]|吃素|会说|养了|结婚|戒[烟酒]|患有|对.{1,12}过敏|在.{1,15}(?:工作|上班)"
    r"|今年.{1,4}岁|是一[名位])"
    rf"|我的?(?:名字|生日|老家|血型|职业|[大小]?(?:{'|'.join(CHINESE_RELATIONS)}))(?:是|叫|在|住|对|喜欢)",
    re.IGNORECASE,
)
# These make a sentence about the task at hand, or unintelligible without it.
_PASSING = re.compile(
    r"\b(?:this|that|these|those|it|you|your|here|if|how|what"
    r"|the (?:idea|way|look|first|second|last|new|other))\b|[?？`{}]|[这那你它吗]|如果|\[private\]",
    re.IGNORECASE,
)


def find_disclosures(message: str) -> list[str]:
    text = _PASTED.sub("\n", message.replace("’", "'"))
    if other_voice := _OTHER_VOICE.search(text):
        text = text[: other_voice.start()]
    sentences = (
        _REQUEST.sub("", _LEAD_IN.sub("", sentence.strip())).rstrip(";； ")
        for sentence in _SENTENCE_END.split(text)
    )
    lasting = (
        sentence
        for sentence in sentences
        if len(sentence) <= 300 and _LASTING.match(sentence) and not _PASSING.search(sentence)
    )
    return list(dict.fromkeys(lasting))[:MOST]


def is_covered(sentence: str, captured: Iterable[str]) -> bool:
    """Did the assistant already capture this, in whatever words, from the same message?"""
    topics = fragments(read_statement(sentence).topics)
    return any(topics and topics <= fragments(read_statement(text).topics) for text in captured)
