"""Takes hook events past the middleware that only browsers need, which is a sixth of their cost."""

from django.http import HttpRequest, HttpResponseBase
from django.utils import translation

from config.hooks.client import ROUTE
from config.hooks.views import ClaudeCodeHook
from config.options import current
from config.web.middleware import View


def answer_hooks_early(get_response: View) -> View:
    view = ClaudeCodeHook.as_view()

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if request.path_info != ROUTE or "HTTP_AUTHORIZATION" not in request.META:
            return get_response(request)
        language = current().language
        translation.activate("en" if language == "auto" else language)  # not that of this thread's last page
        response = view(request).render()
        response["Content-Length"] = len(response.content)
        return response

    return middleware
