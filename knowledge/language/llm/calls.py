"""Calls to a model: fitted to its context, counted, capped and validated."""

import json
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import ValidationError

from config.llm import estimate_tokens
from config.privacy.recheck import withhold
from config.privacy.redaction import scrub
from knowledge.language.llm.prompts import Answer
from knowledge.language.llm.providers import Provider
from knowledge.language.meaning import ProviderError
from knowledge.models import ModelCall
from knowledge.options import current
from knowledge.text import keep_ends, shorten

logger = logging.getLogger(__name__)

REST_AFTER_FAILURE = timedelta(hours=2)
# Seconds between the attempts at an endpoint that is busy and does not say for how long.
PAUSES = (5, 15, 45, 120)

Shape = TypeVar("Shape", bound=Answer)


def check_cap() -> None:
    now, cap = timezone.now(), current().intelligence.max_calls_per_day
    if (ahead := ModelCall.objects.filter(started_at__gt=now)).exists():  # the clock was set back
        ahead.update(started_at=now)
    if ModelCall.count_today() >= cap:
        raise ProviderError(_("The cap of %s model calls a day is reached.") % cap)


def has_calls_to_spare() -> bool:
    """Work that can wait gets half of the day's calls at most, and none soon after a failure."""
    last = ModelCall.objects.order_by("-started_at").first()
    resting = last and last.error and last.started_at > timezone.now() - REST_AFTER_FAILURE
    return not resting and ModelCall.count_today() * 2 < current().intelligence.max_calls_per_day


def as_json(question: Any) -> str:
    return json.dumps(question, ensure_ascii=False, separators=(",", ":"))


class Room:
    """The tokens that a question has left."""

    def __init__(self, tokens: int) -> None:
        self.left = tokens
        self._longest = max(tokens // 2, 100)

    def cut(self, text: str, length: int) -> str:
        """Short enough that one text always fits. Redacted again, since older rules may have stored it."""
        text = scrub(text, length)
        tokens = estimate_tokens(text)
        return text if tokens <= self._longest else keep_ends(text, len(text) * self._longest // tokens)

    def takes(self, entry: Any, *, answer: int = 0) -> bool:
        cost = estimate_tokens(as_json(entry)) + answer
        if fits := cost <= self.left:
            self.left -= cost
        return fits


class Model:
    """`before_call` hears how long each step may take. Given `on_wait`, a rate limit is waited out."""

    def __init__(
        self,
        provider: Provider,
        *,
        before_call: Callable[[float], object] = lambda seconds: None,
        on_wait: Callable[[str], object] | None = None,
    ) -> None:
        self.provider, self.name = provider, provider.name
        self._before_call, self._on_wait = before_call, on_wait

    def tokens_for(self, shape: type[Answer], fixed: Any) -> int:
        """What the context holds beside the instructions and this part of the question."""
        told = shape.instructions + as_json([shape.plain_schema(), fixed])
        return self.provider.context_tokens - estimate_tokens(told)

    def ask(self, shape: type[Shape], question: Any, *, context: Any = None) -> Shape:
        """`context` is for the shape's validators."""
        check_cap()
        call, started = ModelCall.objects.create(provider=self.name, purpose=shape.purpose), time.monotonic()
        try:
            return _validated(self._ask_patiently(shape, as_json(withhold(question))), shape, context)
        except ProviderError as error:
            error.message = call.error = shorten(scrub(str(error)), 400)
            logger.warning("The provider %s failed: %s", self.name, error)
            raise
        finally:
            call.duration_ms = round((time.monotonic() - started) * 1000)
            call.save()

    def _ask_patiently(self, shape: type[Answer], question: str) -> Any:
        pauses = list(PAUSES)
        while True:
            self._before_call(self.provider.seconds)
            try:
                return self.provider.ask(shape.instructions, question, shape.plain_schema())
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
