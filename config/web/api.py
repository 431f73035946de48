"""What every API route shares: JSON bodies within limits, pages, and expected failures as replies."""

import json
import logging
import re
from collections.abc import Mapping
from typing import IO, Any, NoReturn

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import OperationalError
from rest_framework.exceptions import APIException, ParseError
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import BaseParser
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error

from config.errors import FamiliarError, NotFoundError
from config.privacy.redaction import scrub, storable

logger = logging.getLogger(__name__)


def explain_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, FamiliarError):
        body = {error.field: [error.message]} if error.field else {"detail": error.message}
        return Response(body, status=404 if isinstance(error, NotFoundError) else 400)
    if isinstance(error, ValidationError):
        return Response(as_serializer_error(error), status=400)
    if isinstance(error, OperationalError):
        logger.error("The database failed", exc_info=error)
        return Response({"detail": f"The database failed: {scrub(str(error))}"}, status=503)
    from rest_framework.views import exception_handler  # late: that module imports this one

    return exception_handler(error, context)


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


DEEPEST = 100
_MAYBE_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")


class BodyTooLarge(APIException):
    status_code = 413


class BoundedJSONParser(BaseParser):
    """Takes any content type, since `curl -d` labels JSON as a form."""

    media_type = "*/*"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        largest = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        body = stream.read(largest + 1)
        if len(body) > largest:
            raise BodyTooLarge(f"The body is larger than {largest // 2**20} MB.")
        return parse_json(body)


def parse_json(body: bytes) -> Any:
    text = body.decode("utf-8-sig", errors="replace")
    too_deep = f"The JSON is nested more than {DEEPEST} levels deep."
    try:
        value = json.loads(text, parse_constant=_refuse_constant)
    except RecursionError as error:
        raise ParseError(too_deep) from error
    except ValueError as error:
        raise ParseError(f"The body is not valid JSON: {error}") from error
    if text.count("[") + text.count("{") > DEEPEST and _is_too_deep(value):
        raise ParseError(too_deep)
    return _storable_json(value) if _MAYBE_UNSTORABLE.search(text) else value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    return any(isinstance(item, dict | list) for item in level)


def _storable_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_storable_json(item) for item in value]
    if isinstance(value, dict):
        return {storable(key): _storable_json(item) for key, item in value.items()}
    return storable(value) if isinstance(value, str) else value
