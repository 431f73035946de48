"""Asks the chosen provider: counted, capped and validated. After one failure it stays silent for the run."""

import json
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from importlib import import_module
from typing import Any, Protocol, TypeVar, cast

from django.utils import timezone
from pydantic import ValidationError

from config.privacy.redaction import scrub
from knowledge.language.llm.prompts import Answer
from knowledge.language.usage import PROVIDERS, ProviderError, calls_today, provider_name, uses_model
from knowledge.models import ModelCall
from knowledge.options import current
from knowledge.text import shorten

logger = logging.getLogger(__name__)

REST_AFTER_FAILURE = timedelta(hours=2)

Shape = TypeVar("Shape", bound=Answer)


class Provider(Protocol):
    """A module of this package, named in `choice.PROVIDERS`."""

    def check(self) -> float:
        """Raise ProviderError if it cannot be asked; else return the seconds that an answer may take."""

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Any:
        """The answer as parsed JSON."""


def ready_provider() -> tuple[Provider, float]:
    """The provider and its time limit, or a ProviderError saying why it cannot be asked. Uses no network."""
    name, cap = provider_name(), current().intelligence.max_calls_per_day
    if name not in PROVIDERS:
        raise ProviderError(f"FAMILIAR_PROVIDER must be one of {', '.join(PROVIDERS)}, not {name!r}.")
    provider = cast(Provider, import_module(f"knowledge.language.llm.{name}"))
    seconds = provider.check()
    if calls_today() >= cap:
        raise ProviderError(f"The cap of {cap} model calls a day is reached.")
    return provider, seconds


def is_worth_retrying() -> bool:
    """Should work that can wait be put to the model unasked? It gets half of the day's calls at most."""
    try:
        ready_provider()
    except ProviderError:
        return False
    last = ModelCall.objects.order_by("-started_at").first()
    resting = last and last.error and last.started_at > timezone.now() - REST_AFTER_FAILURE
    return not resting and calls_today() * 2 < current().intelligence.max_calls_per_day


class Model:
    def __init__(self, *, enabled: bool, before_call: Callable[[float], object]) -> None:
        self.name = provider_name()
        self.failure = ""
        self.has_answered = False
        self._enabled = enabled and uses_model()
        self._before_call = before_call

    @property
    def is_available(self) -> bool:
        return self._enabled and not self.failure

    def ask(
        self,
        purpose: str,
        instructions: str,
        question: Any,
        shape: type[Shape],
        check: Callable[[Shape], bool] | None = None,
    ) -> Shape | None:
        """None when the heuristic has to stand in; `failure` then says why."""
        try:
            provider, seconds = ready_provider()
        except ProviderError as error:
            self.failure = str(error)
            return None
        self._before_call(seconds)
        call, started, answer = (
            ModelCall.objects.create(provider=self.name, purpose=purpose),
            time.monotonic(),
            None,
        )
        try:
            raw = provider.ask(instructions, json.dumps(question, ensure_ascii=False), shape.plain_schema())
            answer = _validated(raw, shape, check)
            self.has_answered = True
        except ProviderError as error:
            self.failure = call.error = shorten(scrub(str(error)), 300)
            logger.warning("The heuristic stands in for %s: %s", self.name, self.failure)
        call.duration_ms = round((time.monotonic() - started) * 1000)
        call.save()
        return answer


def _validated(raw: Any, shape: type[Shape], check: Callable[[Shape], bool] | None) -> Shape:
    try:
        answer = shape.model_validate(raw)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"])) or "its top level"
        raise ProviderError(f"The model's answer does not fit the schema, at {where}.") from error
    if check and not check(answer):
        raise ProviderError("The model's answer does not match the facts that it was asked about.")
    return answer
