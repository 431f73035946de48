"""What the person said, told apart from all else that clients send as the user's turn."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from config.assistants.records import objects_at, text_at
from config.hooks.events import Event, Occasion, PromptSubmitted, ReplyFinished

_UNTYPED = re.compile(
    r"\s*(?:\[nudge\]|\[SYSTEM NOTIFICATION|<(?:task-notification|system[-_]reminder|system_notification"
    r"|local-command-\w+|teammate-message|bash-std(?:out|err)|channel)[ >])"
)
_NOTE_TAG = r"ide_\w{1,30}|system[-_]reminder|browser_instruction|user-prompt-submit-hook"
_NOTE_START = re.compile(rf"<({_NOTE_TAG})(?: [^<>]{{0,200}})?>")
_NOTE_END = re.compile(rf"</({_NOTE_TAG})>\Z")
_MOST_NOTES = 50


class Question(NamedTuple):
    """What the assistant asked through a tool, with the labels of the answers that it offered."""

    text: str
    labels: Sequence[str] = ()


def questions_in(arguments: Any) -> list[Question]:
    """Those of a tool that asks the person. Every assistant gives them the same shape."""
    return [
        Question(text_at(asked, "question"), [text_at(one, "label") for one in objects_at(asked, "options")])
        for asked in objects_at(arguments, "questions")
    ]


def is_automated(prompt: str) -> bool:
    """Did this arrive as the user's turn without anyone typing it?"""
    return _UNTYPED.match(prompt) is not None


def prompt_event(event: Event, text: str, *, typed: bool = True) -> PromptSubmitted:
    """The prompt without the client's notes. One that has nothing else was not typed."""
    words = without_notes(text)
    if text.strip() and not words:
        return PromptSubmitted(**event.origin(), text=text, typed=False)
    return PromptSubmitted(**event.origin(), text=words, typed=typed and not is_automated(words))


def remark_event(event: Event, text: str, occasion: Occasion, about: str = "") -> PromptSubmitted:
    """What the person said in the course of the assistant's turn."""
    return replace(prompt_event(event, text.strip()), occasion=occasion, about=about)


def marked(events: Iterable[Event], *, scripted: bool) -> Iterator[Event]:
    """The events, with those that are speech marked if they come from a script's run."""
    for event in events:
        if scripted and isinstance(event, PromptSubmitted | ReplyFinished):
            yield replace(event, scripted=True)
        else:
            yield event


def answer_events(event: Event, answers: Iterable[tuple[Question, Sequence[str]]]) -> Iterator[Event]:
    """For each question, the labels that were picked, and then each thing that was typed."""
    for number, (question, given) in enumerate(answers):
        labels = {label.strip() for label in question.labels}
        parts = list(dict.fromkeys(part.strip() for part in given if part.strip()))
        picked = ", ".join(part for part in parts if part in labels)
        said = [(picked, Occasion.CHOICE), *((part, Occasion.ANSWER) for part in parts if part not in labels)]
        for position, (text, occasion) in enumerate(said):
            if text:
                numbered = replace(event, id=f"{event.id}:{number}.{position}")
                yield remark_event(numbered, text, occasion, question.text)


def split_answer(answer: str, question: Question) -> list[str]:
    """The parts of an answer in which a client has joined the picked labels, and then any typed words."""
    parts, rest = [], answer.strip()
    for _ in question.labels:
        for label in sorted(filter(None, question.labels), key=len, reverse=True):
            if picked := re.match(rf'("?){re.escape(label)}\1(?:, |\Z)', rest):
                parts.append(label)
                rest = rest[picked.end() :]
                break
    return [*parts, rest]


def without_notes(prompt: str) -> str:
    """Clients put notes for the model, such as the file open in the editor, around the person's text."""
    text = prompt.strip()
    for _ in range(_MOST_NOTES):
        if (start := _NOTE_START.match(text)) and f"</{start[1]}>" in text:
            text = text.partition(f"</{start[1]}>")[2].lstrip()
        elif (end := _NOTE_END.search(text[-50:])) and f"<{end[1]}>" in text:
            text = text.rpartition(f"<{end[1]}>")[0].rstrip()
        else:
            break
    return prompt if text == prompt.strip() else text
