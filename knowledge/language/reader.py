"""Understanding text: the one interface to the rules and the model.

A reader may be slow, so it is never asked within a transaction. The functions beside it need no model.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Protocol

from knowledge.language.llm.calls import is_worth_asking, ready_provider
from knowledge.language.llm.reader import ModelReader
from knowledge.language.meaning import Claim, Disclosure, Message, Reading, Related, Summary
from knowledge.language.rules.disclosures import find_disclosures
from knowledge.language.rules.domains import choose_domain, known_domains, weigh
from knowledge.language.rules.keys import EDITION, USER_NAME_KEY
from knowledge.language.rules.reader import RulesReader, compare, keys_of, says_the_same
from knowledge.language.rules.user import as_user, is_about_user, names_given
from knowledge.language.usage import ProviderError

__all__ = [
    "EDITION",
    "USER_NAME_KEY",
    "ModelReader",
    "Reader",
    "RulesReader",
    "as_user",
    "choose_domain",
    "compare",
    "find_disclosures",
    "is_about_user",
    "is_worth_asking",
    "keys_of",
    "known_domains",
    "names_given",
    "ready_provider",
    "says_the_same",
    "summarise",
    "weigh",
]


class Reader(Protocol):
    """Each method reads as many items as it can at once, from the first on, or raises ProviderError."""

    name: str

    def analyse(self, claims: Sequence[Claim], related: Related) -> Reading:
        """Each claim's domain, importance, date and names, and how it stands to the related ones."""

    def notice(self, messages: Sequence[Message]) -> list[list[Disclosure]]:
        """The lasting facts in each message that nobody has captured."""


def summarise(exchanges: Sequence[tuple[str, str]]) -> Summary | None:
    """What the model makes of a conversation's (role, text) pairs. None if it cannot be asked."""
    if exchanges and is_worth_asking():
        with suppress(ProviderError):
            return ModelReader().summarise(exchanges)
    return None
