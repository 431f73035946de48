"""One route for each tool."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from config.accounts.permissions import grant_of, requires
from config.errors import FamiliarError
from config.privacy.redaction import scrub
from knowledge.api.tools import SERVICES
from knowledge.fitting import fit
from knowledge.limits import NAME_LENGTH
from knowledge.memory.announcements import announced_session
from knowledge.tools import wire
from knowledge.tools.caller import Caller
from knowledge.tools.catalogue import Tool


def tool_view(tool: Tool) -> Callable[..., Any]:
    result = {"type": "object", "properties": {key: {} for key in tool.result_keys.split()}}

    class ToolView(APIView):
        permission_classes = [requires(tool.scope)]

        @extend_schema(
            operation_id=tool.name,
            description=tool.description,
            tags=["knowledge"],
            request={"application/json": tool.input_schema()},
            responses={200: result},
        )
        def post(self, request: Request) -> Response:
            raw = request.data if request.stream else {}
            arguments = tool.arguments.check(raw)
            caller = _caller(request, tool, raw)
            answer = SERVICES[tool.name](caller, **arguments.given())
            return Response(fit(answer) if caller.assistant else answer)

    return ToolView.as_view()


def _caller(request: Request, tool: Tool, raw: Any) -> Caller:
    announced = announced_session(tool=tool.name, arguments=raw, tool_use_id=_id(request, wire.TOOL_USE))
    return Caller(
        grant=grant_of(request),
        request_id=_id(request, wire.REQUEST),
        session_id=announced or _id(request, wire.SESSION),
        assistant=scrub(unquote(request.headers.get(wire.CLIENT, "")))[:NAME_LENGTH],
        announced=bool(announced),
    )


def _id(request: Request, header: str) -> str:
    value = request.headers.get(header, "")
    if not re.fullmatch(r"[\w.:-]{0,128}", value, re.ASCII):
        raise FamiliarError("This header is malformed.", header)
    return value
