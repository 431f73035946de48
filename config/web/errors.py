"""Turns expected failures into API replies."""

import logging
from typing import Any

from django.core.exceptions import ValidationError
from django.db import OperationalError
from rest_framework.response import Response
from rest_framework.serializers import as_serializer_error
from rest_framework.views import exception_handler

from config.errors import FamiliarError, NotFoundError
from config.privacy.redaction import scrub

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
    return exception_handler(error, context)
