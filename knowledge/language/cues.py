"""What the wording of a prompt, a reply or a fact gives away, in English and Chinese."""

import re

from knowledge.language.terms import EITHER, query_terms, subject_terms
from knowledge.text import spoken_length

READ, SHORTEST_REASON = 2000, 50  # characters


def pattern(*alternatives: str) -> re.Pattern[str]:
    """Any of these, in any letter case. A Chinese character is the edge of a word, but no punctuation."""
    return re.compile("|".join(alternatives).replace(r"\W", r"(?u:\W)"), re.IGNORECASE | re.ASCII)


def _plain(text: str) -> str:
    return text[:READ].strip().replace("’", "'")


# Facts

_DECISION = pattern(
    r"\b(?:decid\w+|decision|chose|chosen|picked|agreed|settled on|went with|going with|migrated|because)\b",
    r"\b(?:instead of|rather than|in favou?r of|switch(?:ed|ing)|dropp(?:ed|ing)|replac(?:ed|ing))\b",
    r"决定|选了|选用|选择|定了|改[成用为]|换[成用]|因为|弃用|放弃|而不是",
)
_EVERYWHERE = pattern(
    r"\b(?:any|all|every|across)(?: of)?(?: \w+)? (?:repos?|repositor(?:y|ies)|projects?|codebases?)\b",
    r"(?:所有|任何|每个|全部|哪个)的?(?:仓库|项目)",
)
_WORK = pattern(
    r"`|\w/\w+[/.]\w|\b\w+\.[a-z]{2,4}\b(?<!\.com)|\b[a-z]+_[a-z_]*\b",
    r"\b(?:repo|branch|commit|merge|push|deploy|release|staging|production|build|test|lint|migration|schema|table"
    r"|api|endpoint|database|server|queue|cache|module|package|config|ci|pipeline|bug|pr|code|coding|function"
    r"|method|class|variable|attribute|argument|import|comment|docstring|type|file|script|diff|editor|shell"
    r"|terminal|tab|error|log|answer|response|explanation|review|doc)(?:e?s)?\b",
    r"\b(?:dependenc|repl)(?:y|ies)\b",
    r"仓库|分支|部署|发版|上线|构建|测试|单测|接口|数据库|服务器|队列|缓存|模块|依赖|配置|流水线|代码|函数|变量|注释|提交"
    r"|文件|回[答复]|解释",
)


def tells_of_decision(fact: str) -> bool:
    return bool(_DECISION.search(_plain(fact)))


def holds_everywhere(fact: str) -> bool:
    """Whether it says so itself, as "in every repository" does."""
    return bool(_EVERYWHERE.search(_plain(fact)))


def speaks_of_work(text: str) -> bool:
    """Whether it is about code, or about how the assistant should answer."""
    return bool(_WORK.search(_plain(text)))


_LANGUAGE = pattern(
    r"\b(?:language|english|chinese|mandarin|spanish|german|french|japanese)\b(?! food| tea)|中文|英[文语]"
    r"|母语"
)


def names_a_language(fact: str) -> bool:
    return bool(_LANGUAGE.search(_plain(fact)))


_REASON = pattern(
    r"\b(?:because|since|so that|so (?:the|an?|it|we|they)|otherwise|or else|due to|in order to|why|reason"
    r"|instead"
    r"|rather than|must|never|do not|don't|cannot|can't|on purpose|deliberate\w*|intentional\w*|prevent\w*"
    r"|avoid\w*"
    r"|caus\w+|broke\w*|breaks?|reject\w*|requir\w+|workaround|invariant|regress\w+|incident|decid\w+|decision"
    r"|policy|contract|agreed|(?:was|were) \w+(?:ing|ed))\b",
    r"因为|由于|否则|以免|避免|防止|导致|为了|必须|不能|不要|而不是|原因",
)


def gives_a_reason(message: str) -> bool:
    """Whether a commit's message says why, and not only what."""
    return spoken_length(message) >= SHORTEST_REASON and bool(_REASON.search(_plain(message)))


# Replies

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_CODE_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)、])\s+(?:\[ \] )?(.+)")
_HEADS_WHAT_IS_LEFT = pattern(
    r"^\W*(?:next(?: steps?| up)?|(?:still |left )?to[- ]?dos?|(?:what'?s |work )?(?:left|remaining)(?: \w+)?"
    r"|outstanding(?: \w+)?|follow[- ]ups?|not (?:yet )?done|下一步|接下来|待办|剩下的?|未完成)\W*$"
)
_UNFINISHED = pattern(
    r"\bstill (?:needs?|ha(?:s|ve) to|to do|left|missing|fail\w*|open|pending)\b|(?:\bnot|n't)\b.*\byet\b",
    r"^(?:next\b(?! time)|to-?do\b|remaining\b)|\b(?:next (?:step|up)|left to|remains? to|blocked (?:on"
    r"|by))\b",
    r"\b(?:half(?:way|[- ]done|[- ]finished)?|uncommitted|unfinished|(?:is|are) (?:next|left|pending))\b",
    r"(?:\bnot|n't) (?:been )?(?:done|finished|committed|pushed|merged|tested|implemented|started)\b",
    r"还没|还未|尚未|还[差剩要需]|下一步|接下来|剩下|待办|一半|未(?:完成|提交)",
)
_NOTHING_IS_LEFT = pattern(r"^\W*(?:there (?:is|are) )?(?:no|nothing|none|zero|0)\b|没有(?:剩|遗留|待办)|^无")


def sentences(message: str) -> list[str]:
    """Its prose, without blocks of code."""
    parts = _SENTENCE_END.split(_CODE_BLOCK.sub("\n", message))
    return [sentence for part in parts if (sentence := " ".join(part.lstrip("#>-• ").split()))]


def heads_what_is_left(line: str) -> bool:
    return bool(_HEADS_WHAT_IS_LEFT.search(line))


def work_left(reply: str) -> list[str]:
    """The items under a heading such as "Next steps", or else the sentences that say what is not done."""
    lines = [line for line in _CODE_BLOCK.sub("\n", reply).splitlines() if line.strip()]
    for place, line in enumerate(lines):
        if heads_what_is_left(line):
            left = _items(lines[place + 1 :]) or lines[place + 1 : place + 2]
            break
    else:
        left = [sentence for sentence in sentences(reply) if _UNFINISHED.search(_plain(sentence))]
    return [text for text in left if not _NOTHING_IS_LEFT.search(text)]


def _items(lines: list[str]) -> list[str]:
    items = []
    for line in lines:
        if not (item := _LIST_ITEM.match(line)):
            break
        items.append(item[1])
    return items


# Prompts

_QUESTION = pattern(
    r"[?？]\s*$|^(?:who|whose|what|when|where|why|how|which|did|do|does|is|are|am|was|were|can|should|remind)\b",
    r"什么|啥|哪|谁|为何|怎么|咋|多少|[吗么没呢]\s*$",
)
_GENERAL = pattern(
    r"\b(?:diff(?:erence)? between|vs|versus|explain|syntax|means?|stands? for)\b",
    r"区别|差别|什么意思|解释|语法|原理",
)
_ASKS_ABOUT_WORK = pattern(
    r"\bwhere (?:\w+ ){0,2}(?:i|we|things)(?: \w+)? (?:stop\w*|stand|g[eo]t to|up to|at)\b",
    r"\bwhere (?:was i|were we)\b|\b(?:leave|left) off\b|\bcatch me up\b",
    r"\bwhat(?:'s| is| was)? (?:still )?(?:left|next|unfinished)\W*(?:$|to do|here|from)",
    r"\bwhat (?:did |was |were |have |had |am |are )?(?:i|we)(?: \w+)? "
    r"(?:do|doing|done|work\w*|up to|finish\w*|in the middle)\b"
    r"(?! (?:wrong|with|to)|.* about\b)",
    r"\b(?:continue|resume|pick up|carry on)\b.{0,20}\b(?:last|yesterday|earlier|previous)",
    r"[做干弄写搞改聊]到哪|^(?!.*关于).*(?:我|咱们|上[次回]|[昨前今]天|周).{0,6}[做干忙弄搞]了?些?(?:什么|啥)",
    r"(?:接着|继续)(?:上[次回]|昨天|之前)",
)


# The steps of everyday work, and the words of asking and agreeing. They tell no task from another.
ROUTINE = frozenset(
    subject_terms(
        "ok okay yeah yes lets let go ahead get now next want need like make sure feel free one thing "
        "think maybe "
        "still quick quickly new good great thanks commit push pr create open fix check look run test try "
        "continue proceed implement plan change work file issue error 好 请 帮 下 一 提交 推送 继续 修 改 "
        "看 跑 测试 谢"
    )
)


def is_routine(prompt: str) -> bool:
    """Whether it says too little to tell what the work is, as "commit and push" does."""
    return len(telling_terms(_plain(prompt))) < 2


def telling_terms(text: str) -> frozenset[str]:
    """The terms that say what a text is about.

    A Chinese character says too little, so pairs stand for them.
    """
    terms = (term.partition(EITHER)[0] for term in query_terms(_ADDRESS.sub(" ", text), at_least_one=False))
    return frozenset(
        term for term in terms if len(term) > 1 and term not in ROUTINE and term not in _HOUSEKEEPING
    )


_ADDRESS = re.compile(r"https?://\S+", re.ASCII)
_HOUSEKEEPING = frozenset(
    subject_terms(
        "address review comment merge branch rebase pull main latest add update use ci fail see seem"
    )
)
_PAST = pattern(
    r"\b(?:did|didn't|was|were|had)\b(?! (?:it|that|this|the \w+) (?:work|pass|fail|go)\b)|\bremind me\b",
    r"\b(?:last (?:time|week|month|\w+day)|earlier|previous(?:ly)?|yesterday|ago|before|decided?|again\W*$)",
    r"上[次回周]|之前|以前|当时|昨天|那[个次]|来着|为[什啥]|原因|怎么.{1,12}的|[定选]的|了[吗没]|后来",
)
_OBJECTS = pattern(
    r"^\W*(?:no+|nope|nah|not|don'?t|do not|wait|stop|wrong|actually|but|hm+|instead|revert|undo|almost"
    r"|close)\b",
    r"^.{0,80}\b(?:that'?s (?:not|wrong)|not what|instead|rather|won'?t (?:work|do)|i said|revert|undo)\b",
    r"^\W*(?:不|别|错|等等|还是|但|撤|回滚)|^.{0,30}(?:不对|不行|改成|换成)",
)
_AGREES = pattern(
    r"^\W*(?:yes|yep|yeah|right|correct|exactly|agreed?|good|great|perfect|keep|leave|对|是的|好|可以|就这样)(?![a-z]).{0,80}$"
)


def asks_about_past(prompt: str) -> bool:
    """Does it ask what was said, found or decided some other time?"""
    return may_ask_from_memory(prompt) and bool(_PAST.search(_plain(prompt)))


def objects(prompt: str) -> bool:
    """Does it turn down or correct what the assistant just said?"""
    return bool(_OBJECTS.search(_plain(prompt)))


def agrees(prompt: str) -> bool:
    return bool(_AGREES.search(_plain(prompt)))


def is_slash_command(prompt: str) -> bool:
    return bool(re.match(r"/[\w:-]+(?:\s|$)", prompt))


def is_question(prompt: str) -> bool:
    return bool(_QUESTION.search(_plain(prompt)))


def may_ask_from_memory(prompt: str) -> bool:
    """Is it a question, and not one that a textbook would answer?"""
    return is_question(prompt) and not _GENERAL.search(_plain(prompt))


def asks_about_work(prompt: str) -> bool:
    """Does it ask what was done or where things stand, rather than about a subject that words could find?"""
    return bool(_ASKS_ABOUT_WORK.search(_plain(prompt)))
