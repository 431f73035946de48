"""Any OpenAI-compatible endpoint as the model."""

import json
import re
import time
from typing import Any

import httpx
from django.conf import settings

from config.server.discovery import is_loopback
from knowledge.language.usage import ProviderError
from knowledge.options import current

LARGEST_REPLY = 2 * 1024 * 1024


def check() -> float:
    options = current().intelligence.api
    if not options.model:
        raise ProviderError("No model is named in intelligence.api.model.")
    return options.timeout_ms / 1000


def ask(instructions: str, question: str, schema: dict[str, Any]) -> Any:
    deadline = time.monotonic() + check()
    request = {
        "model": current().intelligence.api.model,
        "messages": [
            {"role": "system", "content": f"{instructions}\nSchema: {json.dumps(schema)}"},
            {"role": "user", "content": question},
        ],
    }
    exact = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    status, body = _post(request | {"response_format": exact}, deadline)
    if status in (400, 422) and re.search(rb"response_format|json_schema", body):
        status, body = _post(request | {"response_format": {"type": "json_object"}}, deadline)
    if status != 200:
        hint = " Check FAMILIAR_API_KEY." if status in (401, 403) else ""
        raise ProviderError(f"The model's endpoint answered with HTTP {status}.{hint}")
    try:
        # Local models wrap their JSON in a code fence, or think aloud before it.
        text = json.loads(body)["choices"][0]["message"]["content"].rpartition("</think>")[2]
        return json.JSONDecoder().raw_decode(text, text.index("{"))[0]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ProviderError("The model's answer is not JSON.") from None


def _post(request: dict[str, Any], deadline: float) -> tuple[int, bytes]:
    options = current().intelligence.api
    key = settings.ENV.ENVIRON.get("FAMILIAR_API_KEY", "").strip()
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    timed_out = f"The model's endpoint timed out after {options.timeout_ms} ms."
    try:
        url = options.base_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        seconds = max(deadline - time.monotonic(), 0.001)
        with httpx.stream(
            "POST", url, json=request, headers=headers, timeout=seconds, trust_env=not is_loopback(url)
        ) as response:
            body = b""
            for chunk in response.iter_bytes():
                body += chunk
                if time.monotonic() > deadline:
                    raise ProviderError(timed_out)
                if len(body) > LARGEST_REPLY:
                    raise ProviderError("The model's answer is too large.")
            return response.status_code, body
    except httpx.TimeoutException:
        raise ProviderError(timed_out) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise ProviderError(f"The model's endpoint cannot be reached ({type(error).__name__}).") from error
