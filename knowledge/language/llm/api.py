"""Any OpenAI-compatible endpoint as the model."""

import json
import time
from dataclasses import dataclass, replace
from typing import Any

from django.utils.translation import gettext as _

from config import llm
from config.assistants.isolated.codex import strict_schema
from knowledge.language.meaning import ProviderError

REFUSED, BUSY = (400, 422, 501), (429, 503, 529)


@dataclass(frozen=True)
class EndpointProvider:
    endpoint: llm.Endpoint
    context_tokens: int
    name: str = "api"

    @property
    def seconds(self) -> float:
        return self.endpoint.seconds

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Any:
        messages = [
            {
                "role": "system",
                "content": f"{instructions}\nSchema: {json.dumps(schema, separators=(',', ':'))}",
            },
            {"role": "user", "content": question},
        ]
        try:
            reply = self._complete(messages, schema)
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
                    _("The model's answer is empty or cut off. Check “Context size” in Settings.")
                ) from None
            raise ProviderError(_("The model's answer is not JSON.")) from None

    def _complete(self, messages: llm.Messages, schema: dict[str, Any]) -> llm.Reply:
        """Endpoints differ in the `response_format` that they take, and in how they word a refusal."""
        endpoint, deadline = self.endpoint, time.monotonic() + self.seconds
        exact = {"name": "answer", "strict": True, "schema": strict_schema(schema)}
        for form in ({"type": "json_schema", "json_schema": exact}, {"type": "json_object"}):
            try:
                return llm.complete(endpoint, messages, response_format=form)
            except llm.ModelError as error:
                if error.status not in REFUSED and "response_format" not in error.message:
                    raise
            endpoint = replace(endpoint, seconds=max(deadline - time.monotonic(), 0.001))
        return llm.complete(endpoint, messages)
