"""A model behind an OpenAI-compatible `/embeddings` route."""

from collections.abc import Sequence

import httpx
import numpy as np
from django.conf import settings

from config.privacy.recheck import withhold
from config.privacy.redaction import scrub
from config.server.discovery import is_loopback
from knowledge.search.arrays import Vectors
from knowledge.search.embedding.embedder import EmbeddingError, RefusedError

SECONDS, SECONDS_PER_TEXT = 4, 1
REFUSALS = (400, 413, 422)


class EndpointEncoder:
    def __init__(self, endpoint: str, model: str) -> None:
        self._url = endpoint.rstrip("/").removesuffix("/embeddings") + "/embeddings"
        self._model = model
        key = settings.ENV.ENVIRON.get("FAMILIAR_EMBEDDING_API_KEY", "").strip()
        try:
            if not (key.isascii() and key.isprintable()):
                raise ValueError("FAMILIAR_EMBEDDING_API_KEY holds a character that no key has")
            self._client = httpx.Client(
                headers={"Authorization": f"Bearer {key}"} if key else {},
                trust_env=not is_loopback(endpoint),  # no proxy for this machine
            )
        except (ValueError, ImportError) as error:
            raise EmbeddingError(f"The embedding endpoint cannot be used: {scrub(str(error))}.") from error

    def __call__(self, texts: Sequence[str]) -> Vectors:
        body = {"model": self._model, "input": [text or " " for text in withhold(list(texts))]}
        try:
            seconds = SECONDS + SECONDS_PER_TEXT * len(texts)
            response = self._client.post(self._url, json=body, timeout=seconds)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise EmbeddingError(f"The embedding endpoint did not answer: {scrub(str(error))}.") from error
        if not response.is_success:
            failure = RefusedError if response.status_code in REFUSALS else EmbeddingError
            raise failure(f"The embedding endpoint answered with status {response.status_code}.")
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            return np.array([item["embedding"] for item in items], dtype=np.float32)
        except (ValueError, OverflowError, KeyError, TypeError, AttributeError) as error:
            raise EmbeddingError("The embedding endpoint's answer holds no vectors.") from error
