"""What the wording of a fact or a prompt says about where it holds and what it is for. No Django here."""

import re
from collections.abc import Iterable

READ = 2000  # characters
RULE, DECISION = "rule", "decision"


def _pattern(*alternatives: str) -> re.Pattern[str]:
    return re.compile("|".join(alternatives), re.IGNORECASE | re.ASCII)


_RULE = _pattern(
    r"\b(?:never|always|must|mustn't|shouldn't|should|do not|don't|dont|avoid|forbidden|prohibited)\b",
    r"\b(?:not allowed|may only|can only|only ever|make sure|ha(?:s|ve) to be|(?:does not|doesn't) want)\b",
    r"\b(?:rule|policy|convention)\s*:|^(?:no|use|run|keep|ask|write|answer|reply|prefer|only)\b",
    r"`[^`]+ [^`]+`",  # a command: how something is done here
    r"不许|不准|不要|不得|不能|不可以|不允许|禁止|严禁|切勿|必须|务必|一定要|一律|统一|只能|只许|永远|总是|要求|要先",
    r"(?:^|[，。；：]|千万)别",
)
_DECISION = _pattern(
    r"\b(?:decid\w+|decision|chose|chosen|picked|agreed|settled on|went with|going with|migrated|because)\b",
    r"\b(?:instead of|rather than|in favou?r of|switch(?:ed|ing)|dropp(?:ed|ing)|replac(?:ed|ing))\b",
    r"决定|选了|选用|选择|定了|改[成用为]|换[成用]|因为|弃用|放弃|而不是",
)
_PLACE = r"(?:repos?|repositor(?:y|ies)|projects?|codebases?)"
_HERE = _pattern(
    rf"\b(?:this|our|current) (?:{_PLACE}|service|app|package|library)\b",
    r"(?:这个?|本|该|当前)(?:仓库|项目|代码库|服务|工程)",
)
_EVERYWHERE = _pattern(
    rf"\b(?:any|all|every|across)(?: of)?(?: \w+)? {_PLACE}\b",
    r"(?:所有|任何|每个|全部|哪个)的?(?:仓库|项目)",
)
_USER = _pattern(r"\b(?:i|my|me|mine)\b(?!/)|^(?:the )?user\b|\buser's\b|我(?!们)|^用户")
_TEAM = _pattern(r"\b(?:we|our)\b|我们|咱们")
_TECHNICAL = _pattern(
    r"`|\w/\w+[/.]\w|\b\w+\.[a-z]{2,4}\b(?<!\.com)|\b[a-z]+_[a-z_]+\b",
    r"\b(?:repo|branch|commit|merge|deploy|release|staging|prod|production|build|test|migration|schema|table)s?\b",
    r"\b(?:api|endpoint|database|server|queue|cache|module|package|dependency|config|ci|pipeline|bug|pr)s?\b",
    r"仓库|分支|部署|发版|上线|构建|测试|单测|接口|数据库|服务器|队列|缓存|模块|依赖|配置|流水线",
)
_PERSONAL_DOMAINS = ("profile", "medical", "people", "preferences")


def _plain(text: str) -> str:
    return text[:READ].strip().replace("’", "'")


def kind_of(fact: str) -> str:
    """RULE for a standing instruction, DECISION for a choice that was made, and otherwise nothing."""
    text = _plain(fact)
    if _RULE.search(text) or _EVERYWHERE.search(text):
        return RULE
    return DECISION if _DECISION.search(text) else ""


def is_about_person(fact: str, *, domain: str, user_names: Iterable[str], project_name: str) -> bool:
    """Does a fact that was told in a project hold outside it?"""
    text = _plain(fact)
    if _EVERYWHERE.search(text):
        return True
    if _HERE.search(text):
        return False
    personal = domain in _PERSONAL_DOMAINS
    technical = _TECHNICAL.search(text) or _names(text, [project_name])
    if _USER.search(text) or _names(text, user_names):
        return personal or not technical
    return personal and not technical and not (domain == "preferences" and _TEAM.search(text))


def _names(text: str, names: Iterable[str]) -> bool:
    return any(_pattern(rf"(?<!\w){re.escape(name)}(?!\w)").search(text) for name in names if name)


_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_UNFINISHED = _pattern(
    r"\b(?:still|yet|next|remaining|remains?|left to|to-?do|pending|blocked|half|uncommitted|unfinished)\b",
    r"(?:\bnot|n't) (?:been )?(?:done|finished|committed|pushed|merged|tested|run|implemented|started)\b",
    r"还没|还未|尚未|还[差剩要需]|下一步|接下来|剩下|待办|一半|未(?:完成|提交)",
)
_QUESTION = _pattern(
    r"[?？]\s*$|^(?:who|whose|what|when|where|why|how|which|did|do|does|is|are|am|was|were|can|should|remind)\b",
    r"什么|啥|哪|谁|为何|怎么|咋|多少|[吗么没呢]\s*$",
)
_GENERAL = _pattern(
    r"\b(?:diff(?:erence)? between|vs|versus|explain|syntax|means?|stands? for)\b",
    r"区别|差别|什么意思|解释|语法|原理",
)
_WORK = _pattern(
    r"\bwhere (?:\w+ ){0,2}(?:i|we|things)(?: \w+)? (?:stop\w*|stand|g[eo]t to|up to|at)\b",
    r"\bwhere (?:was i|were we)\b|\b(?:leave|left) off\b|\bcatch me up\b",
    r"\bwhat(?:'s| is| was)? (?:still )?(?:left|next|unfinished)\W*(?:$|to do|here|from)",
    r"\bwhat (?:did |was |were |have |had |am |are )?(?:i|we)(?: \w+)? "
    r"(?:do|doing|done|work\w*|up to|finish\w*|in the middle)\b"
    r"(?! (?:about|wrong|with|to))",
    r"\b(?:continue|resume|pick up|carry on)\b.{0,20}\b(?:last|yesterday|earlier|previous)",
    r"[做干弄写搞改聊]到哪|(?:我|咱们|上[次回]|[昨前今]天|周).{0,6}[做干忙弄搞]了?些?(?:什么|啥)",
    r"(?:接着|继续)(?:上[次回]|昨天|之前)",
)


def sentences(message: str) -> list[str]:
    """Its prose, without blocks of code."""
    parts = _SENTENCE_END.split(_CODE_BLOCK.sub("\n", message))
    return [sentence for part in parts if (sentence := " ".join(part.lstrip("#>-• ").split()))]


def is_unfinished(sentence: str) -> bool:
    return bool(_UNFINISHED.search(_plain(sentence)))


def is_question(prompt: str) -> bool:
    return bool(_QUESTION.search(_plain(prompt)))


def may_ask_from_memory(prompt: str) -> bool:
    """Is it a question, and not one that a textbook would answer?"""
    return is_question(prompt) and not _GENERAL.search(_plain(prompt))


def asks_about_work(prompt: str) -> bool:
    """Does it ask what was done or where things stand, rather than about a subject that words could find?"""
    return bool(_WORK.search(_plain(prompt)))
