"""Any OpenAI-compatible endpoint as the model."""

import json
import time
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from config import llm
from knowledge.language.llm.calls import as_json
from knowledge.language.usage import ProviderError
from knowledge.options import current

REFUSED, BUSY = (400, 422, 501), (429, 503, 529)


def check() -> float:
    options = current().intelligence.api
    if not options.model:
        raise ProviderError(_("No model is named in intelligence.api.model."))
    return options.timeout_ms / 1000


def context_tokens() -> int:
    return current().intelligence.api.context_tokens


def ask(instructions: str, question: str, schema: dict[str, Any]) -> Any:
    messages = [
        {"role": "system", "content": f"{instructions}\nSchema: {as_json(schema)}"},
        {"role": "user", "content": question},
    ]
    try:
        reply = _complete(messages, schema)
    except llm.ModelError as error:
        hint = " " + _("Check FAMILIAR_API_KEY.") if error.status in (401, 403) else ""
        pause = error.retry_after.total_seconds() if error.retry_after else 0
        raise ProviderError(f"{error}{hint}", pause=pause if error.status in BUSY else None) from error
    try:
        # Local models wrap their JSON in a code fence or a sentence.
        return json.JSONDecoder().raw_decode(reply.text, reply.text.index("{"))[0]
    except (ValueError, RecursionError):
        if reply.hit_limit or not reply.text:
            raise ProviderError(
                _("The model's answer is empty or cut off. Check intelligence.api.context_tokens.")
            ) from None
        raise ProviderError(_("The model's answer is not JSON.")) from None


def _complete(messages: llm.Messages, schema: dict[str, Any]) -> llm.Reply:
    """Endpoints differ in the `response_format` that they take, and in how they word a refusal."""
    options = current().intelligence.api
    key = settings.ENV.ENVIRON.get("FAMILIAR_API_KEY", "").strip()
    endpoint, started = llm.Endpoint(options.base_url, options.model, key, check()), time.monotonic()
    exact = {"name": "answer", "strict": True, "schema": _strict(schema)}
    for form in ({"type": "json_schema", "json_schema": exact}, {"type": "json_object"}):
        try:
            return llm.complete(endpoint, messages, response_format=form)
        except llm.ModelError as error:
            if error.status not in REFUSED and "response_format" not in error.message:
                raise
        endpoint = replace(endpoint, seconds=max(check() - (time.monotonic() - started), 0.001))
    return llm.complete(endpoint, messages)


def _strict(schema: dict[str, Any]) -> dict[str, Any]:
    """A strict schema requires every property, and allows no other."""
    if "items" in schema:
        return schema | {"items": _strict(schema["items"])}
    if "properties" not in schema:
        return schema
    properties = {name: _strict(part) for name, part in schema["properties"].items()}
    return schema | {"properties": properties, "required": list(properties), "additionalProperties": False}
