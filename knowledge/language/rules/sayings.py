"""What is certain to be worth keeping in a message, with no model to ask.

That is a request to remember, a sentence that is plainly a lasting instruction, and a plain statement about
oneself. Each is kept in the person's words.
"""

import re
from collections.abc import Iterator, Sequence

from knowledge.language.cues import holds_everywhere, pattern, speaks_of_work, tells_of_decision
from knowledge.language.meaning import Saying
from knowledge.language.rules.directives import (
    LEAD_IN,
    adds_an_instruction,
    is_lasting_instruction,
    is_momentary,
    is_order,
    is_request,
)
from knowledge.language.rules.own_words import REMEMBER, Sentence, own_sentences
from knowledge.language.rules.user import introductions
from knowledge.language.rules.vocabulary import CHINESE_KIN, KIN, OCCUPATIONS
from knowledge.language.terms import count_words
from knowledge.models import FactKind

MOST, LONGEST = 20, 400

_REMINISCENCE = pattern(r"^(?:when|how|what|where|why|who|the time|me)\b(?!.*,)", r"[吗么没る]\W*$")
_HABIT = pattern(r"\b(?:always|never|every|each|before|after|when|whenever)\b")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)、])\s*(.+)")
# A word that stands for something in the sentence before.
_REFERS_BACK = pattern(
    r"\b(?:it|them|this|these|those)\b(?!'s| is\b| (?:repo|repository|project|codebase|point"
    r"|machine|computer|laptop|app|team)\b)"
    r"|\bthat\W*(?:again)?\W*$",
    r"它|[这那](?!个?仓库|个?项目|么)",
)
_TURNS_TO_REQUEST = re.compile(
    r",? (?:so (?!much|far)|(?:and|but) (?:please|can|could|don't|do not|what|how|find|suggest|keep|make"
    r"|give|help)"
    r"|please|can you|could you)\b.*|, (?:what|how|which|where|any)\b.*"
    r"|[，,](?:所以|请|帮我|你|能不能|有什么|给我|推荐).*",
    re.IGNORECASE,
)
_ABOUT_ONESELF = re.compile(
    r"i(?:'m| am)(?: also| now| not| no longer| severely| currently)* (?:allergic|intolerant|lactose|vegan"
    r"|vegetarian|diabetic|pregnant|married|single|divorced|engaged|based in|left-handed|colou?r-?blind"
    rf"|\d\d years old|(?-i:from [A-Z])|an? (?:[\w-]+ ){{0,2}}(?:{'|'.join(sorted(OCCUPATIONS))}|vegan"
    r"|vegetarian)\b)"
    r"|i(?:'ve| have)?(?: also| now| really| just| recently| still| don't| do not| no longer| can't"
    r"| currently)* "
    r"(?:live|work (?:at|for|as|in|from|remotely)|speak|(?-i:(?:moved|relocated) to [A-Z]\w+)|grew up"
    r"|was born"
    r"|was diagnosed|got married|go by|eat|drink|smoke|drive an?|take \w+ (?:for|daily|every|\d+ ?mg)"
    rf"|quit (?:smoking|drinking|my job)|have (?:an? |two |three |\d )?(?:\w+ )?(?:{KIN}|allergy|asthma"
    r"|diabetes"
    r"|adhd)s?)\b|call me (?-i:[A-Z])"
    r"|my (?:\w+ )?(?:name|birthday|time ?zone|pronouns|blood type|hometown|favou?rite \w+) (?:is|are)\b"
    rf"|my (?:{KIN})(?:'s (?:name|birthday))?(?-i:,? [A-Z]\w+,?)? (?:is|lives|works|has|loves|likes)\b"
    r"|我(?:现在|已经|一直|也|不再?|刚|最近|上个月|去年)*(?:叫|姓|住在|搬到|搬去|来自|爱[吃喝]|不[吃喝]|吃素|会说|养了"
    r"|结婚|戒[烟酒]|患有|对.{1,12}过敏|在.{1,15}(?:工作|上班)|今年.{1,4}岁|是一[名位])"
    rf"|我的?(?:名字|生日|老家|血型|职业|[大小]?(?:{CHINESE_KIN}))(?:是|叫|在|住|对|喜欢)",
    re.IGNORECASE,
)
# A liking for a kind of thing, and not for "the adapter" or "option 2", which only this conversation knows.
_LIKING = pattern(
    r"i(?: also| really| don't| do not| can't)* (?:prefer|like|love|hate|dislike|enjoy|stand) (?!(?:the"
    r"|both|either|yours)\b)"
    r"(?!.*\b(?:ones?|them|better|idea|\d|(?-i:[A-Z]))\b)",
    r"i (?:always|never|usually) (?:use|eat|drink|work|write|take|wake)\b",
    r"我(?:也|很|最|不|特别|非常|比较|更)*(?:喜欢|讨厌)(?!第|[前后]者|[前后上下]面|刚才|方案)",
)
# These make a statement about the task at hand, or unintelligible without it.
_PASSING = pattern(
    r"\b(?:this|that|these|those|it|you|your|here|if|how|what)\b|[?？{}\0这那你它吗]|如果|\[private\]"
)
_SUPPOSED = pattern(r"\bif\b|如果|(?<![主只])要是")
_CLAUSE = re.compile(r",? and (?=I\b|[Mm]y )|，(?!但|不过|除了|尤其|特别是|也|叫|名叫|名字)")


def find_sayings(message: str) -> list[Saying]:
    sentences = [sentence for sentence in own_sentences(message) if len(sentence.text) <= LONGEST]
    found: list[Saying] = []
    for place, sentence in enumerate(sentences):
        earlier = sentences[:place]
        if REMEMBER.search(sentence.own):
            found += map(_requested, _to_remember(sentence, earlier, message))
        elif is_lasting_instruction(sentence.own) or (found and adds_an_instruction(sentence.own)):
            found += _instruction(sentence, earlier)
        elif not _follows_a_request(sentence, earlier, message):
            found += (Saying(text, FactKind.OTHER, personal=True) for text in _about_oneself(sentence.own))
    return list(dict.fromkeys(found))[:MOST]


def guess_kind(fact: str) -> FactKind:
    """The kind of a fact that was captured without one."""
    sentences = [sentence.own for sentence in own_sentences(fact)]
    if any(is_lasting_instruction(text) or (is_order(text) and not is_momentary(text)) for text in sentences):
        return FactKind.INSTRUCTION
    return FactKind.DECISION if tells_of_decision(fact) else FactKind.OTHER


def _requested(text: str) -> Saying:
    personal = holds_everywhere(text) or any(_about_oneself(text))
    return Saying(text, guess_kind(text), personal, requested=True)


def _to_remember(sentence: Sentence, earlier: Sequence[Sentence], message: str) -> list[str]:
    """What follows "remember", with its quotes and code. A list gives each of its items."""
    asks = REMEMBER.search(sentence.own)
    assert asks
    wish = sentence.text[asks.end() :].strip()
    if not re.search(r"\w", wish):
        if sentence.own.endswith((":", "：")):
            return _listed(message[sentence.end :])
        pointed_to = sentence.text[: asks.start()].strip() or (earlier[-1].text if earlier else "")
        return [pointed_to] if count_words(pointed_to) else []
    is_question = wish.endswith(("?", "？")) and "you " not in asks[0].lower()
    if is_question or _REMINISCENCE.search(wish):
        return []
    if wish.lower().startswith("to "):
        is_step_of_task = speaks_of_work(wish) and not _HABIT.search(asks[0] + wish)
        return [] if is_step_of_task else [f"Remember {wish}"]
    return [wish.rstrip("?;； ")] if not re.match(r"th(?:is|at)\b", wish, re.IGNORECASE) else [sentence.text]


def _listed(text: str) -> list[str]:
    lines = text.strip().partition("\n\n")[0].split("\n")
    items = [item[1].strip() for line in lines if (item := _LIST_ITEM.match(line))]
    return items or (["\n".join(lines)] if lines[0] else [])


def _instruction(sentence: Sentence, earlier: Sequence[Sentence]) -> list[Saying]:
    """An instruction that says "it" is kept with the sentence that says what is meant."""
    text = sentence.text[len(sentence.own) - len(LEAD_IN.sub("", sentence.own)) :]
    refers_back = _REFERS_BACK.search(sentence.own)
    if refers_back and count_words(sentence.own[: refers_back.start()]) <= 3:
        if not earlier:
            return []
        text = f"{earlier[-1].text} {sentence.text}"
    return [Saying(text, FactKind.INSTRUCTION, personal=holds_everywhere(text))]


def _follows_a_request(sentence: Sentence, earlier: Sequence[Sentence], message: str) -> bool:
    """A paragraph after a request or a question is what that is about, unless it begins as an aside."""
    paragraph = message.rfind("\n\n", 0, sentence.start)
    asked = any(
        is_request(one.own) or one.own.endswith(("?", "？")) for one in earlier if one.start < paragraph
    )
    return asked and not LEAD_IN.match(message[paragraph:].lstrip())


def _about_oneself(sentence: str) -> Iterator[str]:
    if _SUPPOSED.search(sentence):
        return
    statements = []
    for clause in _CLAUSE.split(sentence.rpartition(": ")[2].rpartition("：")[2]):
        clause = _TURNS_TO_REQUEST.sub("", LEAD_IN.sub("", clause.strip())).rstrip(";； ")
        if (_ABOUT_ONESELF.match(clause) or _LIKING.match(clause)) and not _PASSING.search(clause):
            statements.append(clause)
    yield from statements
    for words, _name in introductions(sentence):
        # A name that opens a clause, and not one in "The form says my name is Greta".
        before = re.split(r"[,:;，：；—]", sentence.partition(words)[0])[-1]
        if not LEAD_IN.sub("", before.lstrip()) and not any(words in clause for clause in statements):
            yield words
