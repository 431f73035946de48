"""How alike two texts are in meaning. A job worker loads no model, so it asks the web process."""

import logging
import math
import multiprocessing
from collections.abc import Sequence

import httpx
from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.accounts.permissions import grant_of
from config.errors import FamiliarError
from config.server.discovery import find_server
from knowledge.options import current

logger = logging.getLogger(__name__)

ROUTE = "api/knowledge/likeness"
SECONDS = 60


def likeness(pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    """0 for unrelated texts and 1 for the same. None where there is no model that reads both."""
    try:
        if pairs and current().search.model.strip():
            return _ask_web_process(pairs) if multiprocessing.parent_process() else _measure(pairs)
    except (FamiliarError, httpx.HTTPError) as error:
        logger.debug("Texts are not compared by meaning: %s", error)
    return [None] * len(pairs)


def _measure(pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    from knowledge.search.embedding.embedder import Model
    from knowledge.search.embedding.loading import load_model

    embedder = load_model()
    embed = embedder.embed_question
    found = (
        float(embedder.compare(Model.likeness, embed(one), embed(other)[None])[0]) for one, other in pairs
    )
    return [None if math.isnan(value) else value for value in found]


def _ask_web_process(pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    if (server := find_server(settings.DATA_DIR)) is None:
        raise FamiliarError("The web process is not running.")
    response = httpx.post(
        f"{server.url}/{ROUTE}",
        json=pairs,
        headers={"Authorization": f"Bearer {server.token}"},
        timeout=SECONDS,
        trust_env=False,  # no proxy for this machine
    )
    return list(response.raise_for_status().json())


@extend_schema(exclude=True)
class LikenessView(APIView):
    def post(self, request: Request) -> Response:
        if not grant_of(request).local:
            raise PermissionDenied("Only this server's own jobs may ask this.")
        text = serializers.CharField(allow_blank=True, trim_whitespace=False)
        pairs = serializers.ListField(child=serializers.ListField(child=text, min_length=2, max_length=2))
        return Response(likeness([(first, second) for first, second in pairs.run_validation(request.data)]))
