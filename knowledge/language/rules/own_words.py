"""Which part of a message the person wrote, and which they pasted, quoted or made up for an example."""

import re
from collections.abc import Iterator
from typing import NamedTuple

HIDDEN = "\0"
# Nobody types more than this in one go, so what follows the opening of a longer message was pasted.
MOST_TYPED, MOST_LINES, OPENING = 2500, 25, 600

_BLOCK = re.compile(
    r"```.*?(?:```|\Z)|^[ \t]*>.*?$|^(?: {4}|\t).*?$|<(\w[\w-]{0,40})[^<>]{0,200}>.*?</\1[^<>]{0,200}>"
    r"|^<\w[\w-]{0,40}[^<>]{0,200}>.*",
    re.DOTALL | re.MULTILINE,
)
_QUOTED = re.compile(
    r"\"[^\"]{12,}\"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){12,}'(?!\w)|“[^”]{6,}”|「[^」]{6,}」|`[^`\n]+`"
)
_TEXT = (
    r"(?:e-?mail|mail|message|text|letter|note|post|comment|review|bio|resume|cv|ticket|transcript|chat|dm)s?"
)
_CHINESE_TEXT = "(?:邮件|消息|短信|私信|信|话|文字|内容|留言|评论|简历|帖子|介绍|记录)"
# All that follows is somebody else's voice, or make-believe: a text is announced, or a document or letter
# begins.
_OTHER_VOICE = re.compile(
    r"\b(?:pretend|imagine|suppose|role-?play|proofread|rephrase|wrote|writes)\b|^(?:translate|rewrite)\b"
    rf"|\b(?:the following|(?:this|these) (?:\w+ )?{_TEXT}|{_TEXT} below)\b"
    rf"|假设|假装|扮演|^(?:帮我|请)?(?:翻译|润色)|以下|如下|(?:下面|这[封条段篇份])[^，。]{{0,4}}{_CHINESE_TEXT}"
    r"|^(?:-{3,}|#{1,6} |dear \w+|尊敬的)|(?<=\n)(?:(?:hi|hello|hey)\b|[你您]好)|(?P<colon>:(?=\s|\0)|：)",
    re.IGNORECASE | re.MULTILINE,
)
# Where that voice is in quotes or a block, the person speaks again after it.
_ENCLOSED = re.compile(r"[^\n.。:：\0]{0,40}[:：]?\s*\0{12}")
# What these announce is the person's own.
_OWN_HEADING = re.compile(
    r"\b(?:note|fyi|btw|remember|mind|forget|update|correction|also|context|background|me|myself|important|intro"
    r"|ps|reference|to-?do|things?|points?|rules?|conventions?|guidelines?|practices?|instructions?|no|always"
    r"|never|from now on|going forward)\b|记[住下得]|记一下|别忘了|背景|注意|另外|对了|说一下|自我介绍"
    r"|规[则矩范定]|以后",
    re.IGNORECASE,
)
_REPORTED = re.compile(rf"\b(?:says?|said|reads|{_TEXT}|errors?|logs?|output)\W*$", re.IGNORECASE)
# A request that comes after the text that it is about.
_POINTS_BACK = re.compile(
    rf"\b(?:the above|{_TEXT} above|(?:this|that) (?:\w+ )?{_TEXT}|"
    r"(?:reply|respond|answer)(?: to)? (?:this|that|her|him))\b"
    rf"|以上|(?:上面|这[封条段篇份])[^，。]{{0,4}}{_CHINESE_TEXT}|怎么回复?",
    re.IGNORECASE,
)
_SENTENCE = re.compile(
    r"(?:\b(?:Dr|Mrs?|Ms|e\.g|i\.e)\.|[.!?;](?=[^\s.!?;])|[^.!?;。！？；\n])+[.!?;。！？；]*"
)
REMEMBER = re.compile(
    r"(?:^[-*\s]*|[,，] ?|\b(?:and|also|but|so|oh|ok|btw|just|always|(?:can|could) you|want you to) )"
    r"(?:please |pls |bitte |por favor,? )?"
    r"(?:(?:remember|(?:keep|bear) in mind|(?:don'?t|do not|never) forget|(?:make a )?note for (?:later"
    r"|the future)"
    r"|merke? dir|denk daran|vergiss nicht|recuerda|no olvides|souviens-toi|rappelle-toi|retiens|n'oublie pas"
    r"|lembre-se(?: de)?|ricorda(?:ti)?|onthoud|запомни)\b"
    r"(?:,? (?:this(?=\W*$|:)|that(?! is\b|'s)|dass|que|che|dat|что)\b| for (?:later|next time|the future))*"
    r"|(?:请|你|要|给我|帮我|麻烦|一定|另外|还有)*(?:记住|记一下|记下来?|记好|别忘了|不要忘[了记])[了哈啊]?(?:这一?[点条个])?"
    r"|(?:覚えておいて|覚えて|忘れないで)(?:ください|ね)?|기억해 ?(?:줘|둬)?)"
    r"[ ,:，：、—-]*",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    text: str  # as it was typed
    own: str  # the same, with what it quotes hidden
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def own_sentences(message: str) -> Iterator[Sentence]:
    for match in _SENTENCE.finditer(_masked(message)):
        own = match[0].strip()
        start = match.start() + match[0].index(own)
        if re.search(r"\w", own):
            yield Sentence(message[start : start + len(own)], own, start)


def is_own(words: str, message: str) -> bool:
    """Whether the message holds these words as the person's own, though they may quote a command."""
    pattern = r"\s+".join(map(re.escape, words.replace("’", "'").split()))
    masked = _masked(message)
    for match in re.finditer(pattern, message.replace("’", "'"), re.IGNORECASE):
        visible = masked[match.start() : match.end()].replace(HIDDEN, "")
        if 4 * len(visible) >= len(match[0]) and re.search(r"\w", visible):
            return True
    return False


def _masked(message: str) -> str:
    """The message with what is quoted or pasted hidden. Every character stays in its place."""
    text = _QUOTED.sub(_hide, _BLOCK.sub(_hide, message.replace("’", "'")))
    last_line = text.rstrip().rfind("\n") + 1
    if last_line and _POINTS_BACK.search(text, last_line):
        return HIDDEN * (last_line - 1) + text[last_line - 1 :]
    start = _where_pasting_begins(text)
    # The person may have the last word, on a line of its own.
    end = last_line - 1 if last_line > start and REMEMBER.match(text[last_line:]) else len(text)
    return text[:start] + ("\n" + HIDDEN * (end - start - 1) if end > start else "") + text[end:]


def _hide(match: re.Match[str]) -> str:
    return HIDDEN * len(match[0])


def _where_pasting_begins(text: str) -> int:
    prose = text.replace(HIDDEN, "")
    is_long = len(prose) > MOST_TYPED or prose.count("\n") > MOST_LINES
    limit = min(len(text.partition("\n\n")[0]), OPENING) if is_long else len(text)
    for match in _OTHER_VOICE.finditer(text, 0, limit):
        start = max(text.rfind(mark, 0, match.start()) for mark in ("\n", ". ", "。")) + 1
        before = text[start : match.start()]
        announced = before + text[match.start() : match.end() + 30].partition(":")[0]
        is_heading = match["colon"] or match[0].lower() == "the following"
        is_own_heading = is_heading and _OWN_HEADING.search(announced) and not _REPORTED.search(announced)
        if not (is_own_heading or REMEMBER.search(before) or _ENCLOSED.match(text, match.end())):
            return match.start()
    return limit
