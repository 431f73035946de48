"""What every request passes through."""

import re
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.middleware.locale import LocaleMiddleware
from django.utils import translation

from config.options import current
from config.privacy.redaction import storable
from config.web.afterwards import await_earlier_work

View = Callable[[HttpRequest], HttpResponseBase]


def refuse_foreign_requests(get_response: View) -> View:
    """Keep other sites' pages away from a loopback server, by DNS rebinding or by plain requests."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        try:
            host = request.get_host()
        except DisallowedHost:
            detail = "Unknown Host header. Set FAMILIAR_PUBLIC_URL to the address you use."
            return JsonResponse({"detail": detail}, status=400)
        origin = request.META.get("HTTP_ORIGIN")
        if origin is not None and origin not in (
            f"{request.scheme}://{host}",
            *settings.CSRF_TRUSTED_ORIGINS,
        ):
            return JsonResponse({"detail": "Requests from this Origin are refused."}, status=403)
        return get_response(request)

    return middleware


def replace_nuls(get_response: View) -> View:
    """PostgreSQL refuses a NUL even in a filter. The JSON parser and Django's forms see to bodies."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        request.path_info = storable(request.path_info)
        request.META["QUERY_STRING"] = re.sub("%00|\0", "%EF%BF%BD", request.META.get("QUERY_STRING", ""))
        return get_response(request)

    return middleware


def keep_in_order(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        await_earlier_work()
        return get_response(request)

    return middleware


class LanguageMiddleware(LocaleMiddleware):
    """The `language` option, or under "auto" the browser's choice."""

    def process_request(self, request: HttpRequest) -> None:
        language = current().language
        if language == "auto":
            super().process_request(request)
        else:
            translation.activate(language)
            request.LANGUAGE_CODE = language
