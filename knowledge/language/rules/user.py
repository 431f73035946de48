"""The user's name, which assistants write where the person would say "I"."""

import re
from collections.abc import Iterator, Sequence

from knowledge.language.rules.names import CHINESE_LETTER, CHINESE_NAME, is_plain_word
from knowledge.language.rules.vocabulary import CHINESE_KIN, KIN, QUALITIES

READ = 2000
_WORD = r"(?-i:[A-ZÀ-ÖØ-ÞĀ-Ž][a-zß-ɏ]+(?:[-']?[A-Z][a-z]+)?)"
_NAME = rf"{_WORD}(?: {_WORD}){{0,2}}"
_END = r"(?=\s*(?:[,.!;:()，。！；、—]|$)| (?:and|from|here|btw|by the way)\b)"
_INTRODUCTION = re.compile(
    rf"(?:\bmy|\buser's) (?:full |first )?name(?: is|'s|:) ({_NAME}|[a-z]{{2,20}}{_END})"
    rf"|\b(?:(?:i am|i'm|user is) (?:called|named)|call me|(?:i|user) go(?:es)? by) ({_NAME})"
    rf"|\b(?:i am|i'm|(?<!\w )(?:the )?user is) ({_NAME}){_END}"
    rf"|(?:我|用户)的?(?:名字[是叫]|姓名是|名叫) ?({CHINESE_LETTER}{{2,4}}|{_NAME})"
    rf"|(?:(?:我|用户)[叫是]|叫我) ?({CHINESE_NAME}|{_NAME})(?<![者员师人])(?:{_END}|就[行好]|吧)"
    rf"|^(?:我|用户)叫({CHINESE_LETTER}{{2,4}}){_END}",
    re.IGNORECASE | re.MULTILINE,
)
_FIRST_PERSON = re.compile(r"(?<![A-Za-z])(?:I|[Mm]y|me|[Uu]ser)(?![A-Za-z/])|我(?!们)|用户")
_USER_IS_SUBJECT = re.compile(
    rf"(?:i|my|(?:the )?user)\b(?!(?:'s)? (?:{KIN})\b)|(?:我|用户)(?!的?(?:{CHINESE_KIN}))", re.IGNORECASE
)
_KIN_BEFORE = re.compile(rf"(?:\b(?:{KIN}|named|called),? |{CHINESE_KIN}|叫)$")


def introductions(text: str) -> Iterator[tuple[str, str]]:
    """The words in which the user gives their name, and that name."""
    for match in _INTRODUCTION.finditer(text[:READ].replace("’", "'")):
        name = next(filter(None, match.groups()))
        if not is_plain_word(name) and name.lower() not in QUALITIES:
            yield match[0], name.title() if name.islower() else name


def names_given(text: str) -> list[str]:
    """The user's names in a fact. A full name also gives its first part."""
    return list(dict.fromkeys(part for _, name in introductions(text) for part in (name, name.split()[0])))


def as_user(text: str, names: Sequence[str]) -> str:
    """With "user" for the user's name. Beside an "I", or within a longer name, it is somebody else's."""
    if not any(name in text for name in names) or names_given(text):
        return text
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    text = re.sub(
        rf"((?<![A-Za-z])[Uu]ser|用户)(?:,? |[（，])?\(?(?:{name})(?:[,)），]|(?![A-Za-z]))", r"\1", text
    )
    if _FIRST_PERSON.search(text):
        return text

    def replace(match: re.Match[str]) -> str:
        if _KIN_BEFORE.search(text, max(match.start() - 20, 0), match.start()):
            return match[0]
        return "用户" if re.search("[\u4e00-\u9fff]", text) else "user"

    return re.sub(rf"(?<![A-Za-z])(?:{name})(?![A-Za-z]|(?<=[a-z]) [A-Z][a-z])", replace, text)


def is_about_user(text: str, names: Sequence[str]) -> bool:
    """True of "Dana is allergic" and "My blood type is A", and not of "Dana's son is allergic"."""
    return bool(_USER_IS_SUBJECT.match(as_user(text, names)))
