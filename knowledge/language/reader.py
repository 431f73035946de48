"""Understanding text: the one way in to the rules and the model.

A model may be slow, so it is never asked within a transaction.
"""

from knowledge.language.llm.calls import Model, check_cap, has_calls_to_spare
from knowledge.language.llm.providers import NOBODY, has_model, provider_for, provider_name
from knowledge.language.llm.reading import read_digest
from knowledge.language.llm.sorting import sort_claims
from knowledge.language.rules.comparison import EDITION
from knowledge.language.rules.domains import choose_domain, known_domains, weigh
from knowledge.language.rules.own_words import is_own, own_sentences
from knowledge.language.rules.repeats import Request, are_opposed, best_wording, is_same_request, requests_in
from knowledge.language.rules.sayings import find_sayings, guess_kind
from knowledge.language.rules.sorting import USER_NAME_KEY, analyse, compare, is_near_copy, keys_of
from knowledge.language.rules.user import as_user, is_about_user, names_given

__all__ = [
    "EDITION",
    "NOBODY",
    "USER_NAME_KEY",
    "Model",
    "Request",
    "analyse",
    "are_opposed",
    "as_user",
    "best_wording",
    "check_cap",
    "choose_domain",
    "compare",
    "find_sayings",
    "guess_kind",
    "has_calls_to_spare",
    "has_model",
    "is_about_user",
    "is_near_copy",
    "is_own",
    "is_same_request",
    "keys_of",
    "known_domains",
    "names_given",
    "own_sentences",
    "provider_for",
    "provider_name",
    "read_digest",
    "requests_in",
    "sort_claims",
    "weigh",
]
