"""Which provider is in force."""

from django.conf import settings

from config.errors import FamiliarError
from knowledge.options import current

HEURISTIC = "heuristic"
PROVIDERS = ("cli", "api", HEURISTIC)
VARIABLES = ("FAMILIAR_PROVIDER", "OPENMEMORY_PROVIDER")


def provider_name() -> str:
    """As it was given: an unknown name fails when it is asked, and the heuristic stands in."""
    named = next(filter(None, map(settings.ENV.ENVIRON.get, VARIABLES)), "")
    return named.strip().lower()[:16] or current().intelligence.provider


def uses_model() -> bool:
    return provider_name() != HEURISTIC


class ProviderError(FamiliarError):
    """The model gave no usable answer. The message says why, and holds none of the facts."""
