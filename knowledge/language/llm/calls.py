"""Calls to the chosen provider: counted, capped and validated."""

import json
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from importlib import import_module
from typing import Any, Protocol, TypeVar, cast

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import ValidationError

from config.privacy.recheck import withhold
from config.privacy.redaction import scrub
from knowledge.language.llm.prompts import Answer
from knowledge.language.usage import PROVIDERS, ProviderError, calls_today, provider_name, uses_model
from knowledge.models import ModelCall
from knowledge.options import current
from knowledge.text import shorten

logger = logging.getLogger(__name__)

REST_AFTER_FAILURE = timedelta(hours=2)
# Seconds between the attempts at an endpoint that is busy and does not say for how long.
PAUSES = (5, 15, 45, 120)

Shape = TypeVar("Shape", bound=Answer)


class Provider(Protocol):
    """A module of this package, named in `usage.PROVIDERS`."""

    def check(self) -> float:
        """Raise ProviderError if it cannot be asked; else return the seconds that an answer may take."""

    def context_tokens(self) -> int:
        """What a question and its answer may take together."""

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Any:
        """The answer as parsed JSON."""


def ready_provider() -> Provider:
    """The provider, or a ProviderError saying why it cannot be asked. Uses no network."""
    name, cap = provider_name(), current().intelligence.max_calls_per_day
    if name not in PROVIDERS:
        raise ProviderError(f"FAMILIAR_PROVIDER must be one of {', '.join(PROVIDERS)}, not {name!r}.")
    provider = cast(Provider, import_module(f"knowledge.language.llm.{name}"))
    provider.check()
    now = timezone.now()
    if (ahead := ModelCall.objects.filter(started_at__gt=now)).exists():  # the clock was set back
        ahead.update(started_at=now)
    if calls_today() >= cap:
        raise ProviderError(_("The cap of %s model calls a day is reached.") % cap)
    return provider


def is_worth_asking() -> bool:
    """Should work that can wait be put to the model unasked? It gets half of the day's calls at most."""
    try:
        if not (uses_model() and ready_provider()):
            return False
    except ProviderError:
        return False
    last = ModelCall.objects.order_by("-started_at").first()
    resting = last and last.error and last.started_at > timezone.now() - REST_AFTER_FAILURE
    return not resting and calls_today() * 2 < current().intelligence.max_calls_per_day


def as_json(question: Any) -> str:
    return json.dumps(question, ensure_ascii=False, separators=(",", ":"))


class Caller:
    """`before_call` hears how long each step may take. Given `on_wait`, a rate limit is waited out."""

    def __init__(
        self,
        *,
        before_call: Callable[[float], object] = lambda seconds: None,
        on_wait: Callable[[str], object] | None = None,
    ) -> None:
        self.name = provider_name()
        self._before_call, self._on_wait = before_call, on_wait

    def ask(self, shape: type[Shape], question: Any, *, context: Any = None) -> Shape:
        """`context` is for the shape's validators."""
        provider, question = ready_provider(), withhold(question)
        call, started = ModelCall.objects.create(provider=self.name, purpose=shape.purpose), time.monotonic()
        try:
            return _validated(self._ask_patiently(provider, shape, as_json(question)), shape, context)
        except ProviderError as error:
            error.message = call.error = shorten(scrub(str(error)), 400)
            logger.warning("The provider %s failed: %s", self.name, error)
            raise
        finally:
            call.duration_ms = round((time.monotonic() - started) * 1000)
            call.save()

    def _ask_patiently(self, provider: Provider, shape: type[Answer], question: str) -> Any:
        pauses = list(PAUSES)
        while True:
            self._before_call(provider.check())
            try:
                return provider.ask(shape.instructions, question, shape.plain_schema())
            except ProviderError as error:
                if not self._on_wait or not pauses or error.pause is None or error.pause > PAUSES[-1]:
                    raise
                usual = pauses.pop(0)
                seconds = error.pause or usual
                self._on_wait(
                    _("%(problem)s Trying again in %(seconds)d s.") % {"problem": error, "seconds": seconds}
                )
                self._before_call(seconds)
                time.sleep(seconds)


def _validated(raw: Any, shape: type[Shape], context: Any) -> Shape:
    try:
        return shape.model_validate(raw, context=context)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "/"
        raise ProviderError(_("The model's answer does not fit the schema, at %s.") % where) from error
