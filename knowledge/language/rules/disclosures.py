"""What the person says of themselves in a message, lays down for good, or asks to have remembered."""

import re
from collections.abc import Iterable, Iterator

from knowledge.language.rules.statements import fragments, read_statement
from knowledge.language.rules.user import introductions, names_given
from knowledge.language.rules.vocabulary import CHINESE_KIN, KIN, OCCUPATIONS, PAST_FORMS

MOST = 10
LONGEST = 300
_HIDDEN = "\0"
_BLOCK = re.compile(
    r"```.*?(?:```|\Z)|^[ \t]*>.*?$|^(?: {4}|\t).*?$|<(\w[\w-]{0,40})[^<>]{0,200}>.*?</\1>"
    r"|^<\w[\w-]{0,40}[^<>]{0,200}>.*",
    re.DOTALL | re.MULTILINE,
)
_QUOTE = re.compile(
    r"\"[^\"]{12,}\"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){12,}'(?!\w)"
    r"|“[^”]{6,}”|「[^」]{6,}」|`[^`\n]+`"
)
_TEXT = (
    r"(?:e-?mail|mail|message|text|letter|note|post|comment|review|bio|resume|cv|ticket|transcript|chat|dm)s?"
)
_CHINESE_TEXT = "(?:邮件|消息|短信|私信|信|话|文字|内容|留言|评论|简历|帖子|介绍|记录)"
# What follows these is somebody else's voice, or make-believe. So is what a colon introduces.
_OTHER_VOICE = re.compile(
    r"\b(?:pretend|imagine|suppose|role-?play|translate|proofread|rewrite|rephrase|wrote|writes|for example"
    rf"|e\.g\.|the following|(?:this|these) (?:\w+ )?{_TEXT}|{_TEXT} below)\b"
    rf"|假设|假装|扮演|翻译|润色|比如|以下|如下|(?:下面|这[封条段篇份])[^，。]{{0,4}}{_CHINESE_TEXT}"
    r"|^(?:-{3,}|dear \w+|尊敬的)|(?P<colon>:(?=\s|\0)|：)",
    re.IGNORECASE | re.MULTILINE,
)
# Where that voice is in quotes or a block, the person speaks again after it.
_ENCLOSED = re.compile(r"[^\n.。:：\0]{0,40}[:：]?\s*\0{12}")
# A colon after these leaves the person speaking.
_OWN_HEADING = re.compile(
    r"\b(?:note|fyi|btw|remember|mind|forget|update|correction|also|context|background|me|myself|rule"
    r"|important|intro|ps|reference|to-?do)\b|记[住下得]|记一下|别忘了|背景|注意|另外|对了|说一下|自我介绍",
    re.IGNORECASE,
)
# A request that comes after the text that it is about.
_POINTS_BACK = re.compile(
    rf"\b(?:the above|{_TEXT} above|(?:this|that) (?:\w+ )?{_TEXT}|"
    r"(?:reply|respond|answer)(?: to)? (?:this|that|her|him))\b"
    rf"|以上|(?:上面|这[封条段篇份])[^，。]{{0,4}}{_CHINESE_TEXT}|怎么回复?",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:\b(?:Dr|Mrs?|Ms)\.|[.!?;](?=[^\s.!?;])|[^.!?;。！？；\n])+[.!?;。！？；]*")
_REMEMBER = re.compile(
    r"(?:^[-*\s]*|[,，] ?|\b(?:and|also|but|so|oh|ok|btw|just|always|(?:can|could) you|want you to) )"
    r"(?:please |pls )?"
    r"(?:(?:remember|(?:keep|bear) in mind|(?:don't|do not|never) forget|"
    r"(?:make a )?note for (?:later|the future))\b"
    r"(?: (?:this|that)\b| for (?:later|next time|the future))*"
    r"|(?:请|你|要|给我|帮我|麻烦|一定|另外|还有)*(?:记住|记一下|记下来?|记好|别忘了|不要忘[了记])[了哈啊]?(?:这一?[点条个])?)"
    r"[ ,:，：—-]*",
    re.IGNORECASE,
)
_REMINISCENCE = re.compile(r"(?:when|how|what|where|why|who|the time|me)\b|[吗么没]\W*$", re.IGNORECASE)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)、])\s*(.+)")
_LEAD_IN = re.compile(
    r"^(?:(?:hi|hello|hey|oh|ok|okay|so|well|also|and|but|btw|by the way|fyi|actually"
    r"|note|update|just so you know|for context)\b[,:!]? +"
    r"|(?:你好|对了|另外|顺便说一下|其实)[，：,]?)+",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r",? (?:so (?!much|far)|(?:and|but) (?:please|can|could|don't|do not|what|how"
    r"|find|suggest|keep|make|give|help)"
    r"|please|can you|could you)\b.*|, (?:what|how|which|where|any)\b.*"
    r"|[，,](?:所以|请|帮我|你|能不能|有什么|给我|推荐).*",
    re.IGNORECASE,
)
_LASTING = re.compile(
    r"i(?:'m| am)(?: also| now| not| no longer| severely| currently)* (?:allergic|intolerant|lactose|vegan"
    r"|vegetarian|diabetic|pregnant|married|single|divorced|engaged|based in|left-handed|colou?r-?blind"
    r"|\d\d years old|(?-i:from [A-Z])"
    rf"|an? (?:[\w-]+ ){{0,2}}(?:{'|'.join(sorted(OCCUPATIONS))}|vegan|vegetarian)\b)"
    r"|i(?:'ve| have)?(?: also| now| really| just| recently| still| don't| do not| no longer| can't"
    r"| currently)* (?:live|work (?:at|for|as|in|from|remotely)|prefer|like|love|hate|dislike|enjoy|stand"
    r"|speak|(?-i:(?:moved|relocated) to [A-Z]\w+)|grew up|was born|was diagnosed|got married|go by|eat|drink"
    r"|smoke|drive an?|take \w+ (?:for|daily|every|\d+ ?mg)"
    rf"|quit (?:smoking|drinking|my job)|have (?:an? |two |three |\d )?(?:\w+ )?(?:{KIN}|allergy|asthma"
    r"|diabetes|adhd)s?)\b"
    r"|i (?:always|never|usually) (?:use|eat|drink|work|write|take|wake)\b|call me (?-i:[A-Z])"
    r"|my (?:\w+ )?(?:name|birthday|time ?zone|pronouns|blood type|hometown|favou?rite \w+) (?:is|are)\b"
    rf"|my (?:{KIN})(?:'s (?:name|birthday))?(?-i:,? [A-Z]\w+,?)? (?:is|lives|works|has|loves|likes)\b"
    r"|我(?:现在|已经|一直|也|很|最|不再?|特别|非常|比较|更|刚|最近|上个月|去年)*(?:叫|姓|住在|搬到|搬去|来自"
    r"|喜欢|讨厌|爱[吃喝]|不[吃喝]|吃素|会说|养了|结婚|戒[烟酒]|患有|对.{1,12}过敏|在.{1,15}(?:工作|上班)"
    r"|今年.{1,4}岁|是一[名位])"
    rf"|我的?(?:名字|生日|老家|血型|职业|[大小]?(?:{CHINESE_KIN}))(?:是|叫|在|住|对|喜欢)",
    re.IGNORECASE,
)
# These make a sentence about the task at hand, or unintelligible without it.
_PASSING = re.compile(
    r"\b(?:this|that|these|those|it|you|your|here|if|how|what"
    r"|former|latter)\b|[?？{}\0]|[这那你它吗]|如果|\[private\]",
    re.IGNORECASE,
)
# A liking for something that only this conversation can identify: "the adapter", "option 2", "yours".
_PICKS = re.compile(
    r"\b(?:like|love|prefer|hate|dislike) (?:the (?-i:[a-z])|(?-i:[a-z]+ #?(?:\d\d?|[A-Z])\b)|#?\d\b"
    r"|(?:\w+ )?(?:ones?|both|either|yours|them|two|three)\b)"
    r"|(?:喜欢|讨厌)(?:第|[前后]者|[前后上下]面|刚才|[一-鿿]{2} ?[A-Z一二三四\d](?![A-Za-z\d])\W*(?:$|，))",
    re.IGNORECASE,
)
# An instruction that says of itself that it is to last.
_STANDING = re.compile(
    r"(?:from now on|going forward|in this (?:repo|repository|project|codebase))\b,? (?:we |please )?"
    r"(?:always|never|use|don't|do not|no)\b"
    r"|(?:we |please )?(?:always|never|don'?t ever) (?!mind\b)"
    rf"(?!(?:\w{{2,}}[^e\W]ed|\w{{3,}}ing|{'|'.join(PAST_FORMS)})\b)\w+ \w"
    r"|(?:以后|今后|从现在起)[^，。]{0,8}?(?:都|一律|不要|别|必须)|(?:永远|千万|绝对)(?:不要|别|不能)",
    re.IGNORECASE,
)
_UNCLEAR = re.compile(
    r"\b(?:it|that|this(?! repo| project| codebase))\b|[?？它]|[这那](?!个?仓库|个?项目|么)", re.IGNORECASE
)
_CLAUSE = re.compile(r",? and (?=I\b|[Mm]y )|，(?!但|不过|除了|尤其|特别是|也|叫|名叫|名字)")


def find_disclosures(message: str) -> list[str]:
    own = _own_words(message)
    found = find_requests_to_remember(message)
    for match in _SENTENCE.finditer(own):
        sentence = match[0].strip()
        if _REMEMBER.search(sentence) or len(sentence) > LONGEST:
            continue
        if _STANDING.match(_LEAD_IN.sub("", sentence)) and not _UNCLEAR.search(sentence):
            found.append(message[match.start() : match.end()].strip())
            continue
        is_supposed = re.search(r"\bif\b|如果|(?<![主只])要是", sentence, re.IGNORECASE)
        lasting = [] if is_supposed else list(_lasting(sentence))
        named = [] if is_supposed else list(_introduced(sentence))
        found += lasting + [words for words in named if not any(words in part for part in lasting)]
    return list(dict.fromkeys(found))[:MOST]


def find_requests_to_remember(message: str) -> list[str]:
    """What follows "remember", with its quotes and code. A list gives each of its items."""
    own, found, previous = _own_words(message), [], ""
    for match in _SENTENCE.finditer(own):
        sentence = message[match.start() : match.end()]
        if asks := _REMEMBER.search(match[0]):
            wish = sentence[asks.end() :].strip()
            if not re.search(r"\w", wish):
                is_heading = match[0].rstrip().endswith((":", "："))
                back = sentence[: asks.start()].strip() or previous
                found += _listed(message[match.end() :]) if is_heading else [back]
            elif not _REMINISCENCE.search(wish[-3:]) and not _REMINISCENCE.match(wish):
                is_polite = "you " in asks[0].lower()
                if is_polite or not wish.endswith(("?", "？")):
                    task = "Remember " if wish.lower().startswith("to ") else ""
                    found.append(task + wish.rstrip("?;； "))
        previous = sentence.strip()
    return [text for text in found if text][:MOST]


def _listed(text: str) -> list[str]:
    lines = text.strip().partition("\n\n")[0].split("\n")
    items = [item[1].strip() for line in lines if (item := _LIST_ITEM.match(line))]
    return items or ["\n".join(lines)]


def _own_words(message: str) -> str:
    """The message with what is quoted or pasted hidden. Every character stays in its place."""

    def hide(match: re.Match[str]) -> str:
        return _HIDDEN * len(match[0])

    text = _QUOTE.sub(hide, _BLOCK.sub(hide, message.replace("’", "'")))
    last_line = text.rstrip().rfind("\n") + 1
    if last_line and _POINTS_BACK.search(text, last_line):
        text = _HIDDEN * (last_line - 1) + text[last_line - 1 :]
    for match in _OTHER_VOICE.finditer(text):
        start = max(text.rfind(mark, 0, match.start()) for mark in ("\n", ". ", "。")) + 1
        before = text[max(start, match.start() - LONGEST) : match.start()]
        is_own = _REMEMBER.search(before) or (match["colon"] and _OWN_HEADING.search(before))
        if not is_own and not _ENCLOSED.match(text, match.end()):
            # The person may have the last word, on a line of its own.
            end = (
                last_line - 1 if last_line > match.end() and _REMEMBER.match(text[last_line:]) else len(text)
            )
            return text[: match.start()] + "\n" + _HIDDEN * (end - match.start() - 1) + text[end:]
    return text


def _introduced(sentence: str) -> Iterator[str]:
    """A name that opens a clause, and not one in "The form says my name is Greta"."""
    for words, _ in introductions(sentence):
        before = re.split(r"[,:;，：；—]", sentence.replace("’", "'").partition(words)[0])[-1]
        if not _LEAD_IN.sub("", before.lstrip()):
            yield words


def _lasting(sentence: str) -> Iterator[str]:
    for part in _CLAUSE.split(sentence.rpartition(": ")[2].rpartition("：")[2]):
        part = _REQUEST.sub("", _LEAD_IN.sub("", part.strip())).rstrip(";； ")
        if _LASTING.match(part) and not _PASSING.search(part) and not _PICKS.search(part):
            yield part


def is_covered(sentence: str, captured: Iterable[str]) -> bool:
    """Did the assistant already capture this, in whatever words, from the same message?"""
    if names := names_given(sentence):  # to use a name is not to say whose it is
        return any(names[0] in names_given(text) for text in captured)
    topics = fragments(read_statement(sentence).topics)
    return any(topics and topics <= fragments(read_statement(text).topics) for text in captured)
