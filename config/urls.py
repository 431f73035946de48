"""Every route. Apps write their full paths in their own `urls`."""

from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView
from oauth2_provider.views import OAuthServerMetadataView, RevokeTokenView

from config.accounts import oauth
from config.accounts.login import log_in_by_link, log_in_by_password
from config.admin.system import register_system_pages
from config.admin.tokens import ask_for_consent
from config.hooks.route import HookView
from config.web.views import healthz

admin.autodiscover()
register_system_pages()

# The toolkit's discovery documents find these by their names.
oauth_patterns = [
    path(
        ".well-known/oauth-authorization-server",
        OAuthServerMetadataView.as_view(),
        name="oauth-server-metadata",
    ),
    path(".well-known/oauth-protected-resource", oauth.ResourceMetadata.as_view()),
    path(".well-known/oauth-protected-resource/mcp", oauth.ResourceMetadata.as_view()),
    path("oauth/register", oauth.register, name="dcr-register"),
    path("oauth/authorize", admin.site.admin_view(ask_for_consent), name="authorize"),
    path("oauth/token", oauth.TokenEndpoint.as_view(), name="token"),
    path("oauth/revoke", RevokeTokenView.as_view(), name="revoke-token"),
]

urlpatterns = [
    path("api/hooks/<slug:assistant>", HookView.as_view()),
    path("healthz", healthz),
    path("", include("knowledge.api.urls")),
    path("", include("cmdmemory.urls")),
    path("", include("nudges.urls")),
    path("api/schema", SpectacularJSONAPIView.as_view()),
    path("", include((oauth_patterns, "oauth2_provider"))),
    path("admin/login/", log_in_by_password),
    path("admin/login/link", log_in_by_link, name="login-link"),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]

handler404 = "config.web.views.not_found"
handler500 = "config.web.views.server_error"
