"""Which provider is in force, and how much of it is used."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from config.errors import FamiliarError
from knowledge.language.meaning import HEURISTIC
from knowledge.models import ModelCall
from knowledge.options import current

PROVIDERS = ("cli", "api", HEURISTIC)
VARIABLES = ("FAMILIAR_PROVIDER", "OPENMEMORY_PROVIDER")


def provider_name() -> str:
    """As it was given: an unknown name fails when it is asked, and the heuristic stands in."""
    named = next(filter(None, map(settings.ENV.ENVIRON.get, VARIABLES)), "")
    return named.strip().lower()[:16] or current().intelligence.provider


def uses_model() -> bool:
    return provider_name() != HEURISTIC


class ProviderError(FamiliarError):
    """The model gave no usable answer. If it is only busy, `pause` has the seconds it asks for, or 0."""

    def __init__(self, message: str, *, pause: float | None = None) -> None:
        super().__init__(message)
        self.pause = pause


def calls_today() -> int:
    """In the last 24 hours, which needs no time zone and allows no double burst at midnight."""
    return ModelCall.objects.filter(started_at__gt=timezone.now() - timedelta(days=1)).count()


def model_notice() -> str:
    if not uses_model():
        return "The provider is heuristic, so Familiar makes no model calls."
    options = current().intelligence
    model = (
        f"`{options.cli.command}` ({options.cli.model})" if provider_name() == "cli" else options.api.base_url
    )
    return (
        f"To sort facts, Familiar will send them and your prompts to {model}, in at most "
        f"{options.max_calls_per_day} model calls a day. For none, set intelligence.provider to heuristic."
    )
