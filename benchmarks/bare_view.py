"""The throughput baseline: one DRF view that writes one row, with no login and no middleware.

It has the real server's WSGI server, threads and database settings. It prints its port, then serves.
"""

import os
import socket
import uuid

import django
from django.conf import settings
from django.urls import URLPattern, path

urlpatterns: list[URLPattern] = []


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    settings.MIDDLEWARE, settings.ROOT_URLCONF = [], __name__
    django.setup()

    from rest_framework.request import Request
    from rest_framework.response import Response
    from rest_framework.views import APIView

    from config.models import HookReceipt
    from config.server.parts import web_server

    class WriteOneRow(APIView):
        authentication_classes = permission_classes = ()

        def post(self, request: Request) -> Response:
            HookReceipt.objects.create(id=uuid.uuid4().hex)
            return Response({"fields": len(request.data)})

    urlpatterns.append(path("api/hooks/claude-code", WriteOneRow.as_view()))
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    web_server(listener).run()


if __name__ == "__main__":
    main()
