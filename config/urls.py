"""Every route. Apps write their full paths in their own `urls`."""

from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView

from config.accounts.login import log_in_by_link, log_in_by_password
from config.hooks.route import HookView
from config.web.views import healthz

urlpatterns = [
    path("api/hooks/<slug:assistant>", HookView.as_view()),
    path("healthz", healthz),
    path("", include("knowledge.api.urls")),
    path("", include("cmdmemory.urls")),
    path("", include("nudges.urls")),
    path("api/schema", SpectacularJSONAPIView.as_view()),
    path("admin/login/", log_in_by_password),
    path("admin/login/link", log_in_by_link, name="login-link"),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]

handler404 = "config.web.views.not_found"
handler500 = "config.web.views.server_error"
