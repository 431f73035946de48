"""Django's settings. Only the data folder's `.env` and variables that are ours decide them."""

import hashlib
import os
import socket
from typing import Any
from urllib.parse import urlsplit

from django.utils.translation import gettext_lazy

from config import environment, zones
from config.folder import create_folder, data_folder, generated_secret
from config.server.discovery import ROOT

DATA_DIR = data_folder()
create_folder(DATA_DIR)
environment.close_to_others(DATA_DIR)
# A relative --data must mean the same folder after `serve` changes directory.
os.environ["FAMILIAR_HOME"] = str(DATA_DIR)
ENV = environment.read_environment(DATA_DIR)

DEBUG = False
SECRET_KEY = ENV.ENVIRON.get("FAMILIAR_SECRET_KEY") or generated_secret(DATA_DIR / "secret_key")
DATABASES = {"default": environment.database(ENV, DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "config.apps.FloorConfig",
    "knowledge",
    "cmdmemory",
    "nudges",
    "config.admin.apps.FamiliarAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_q",
    "drf_spectacular",
    "oauth2_provider",
    "rest_framework",
]
MIDDLEWARE = [
    "config.web.middleware.refuse_foreign_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "config.web.middleware.replace_nuls",
    "config.web.middleware.keep_in_order",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "config.web.middleware.LanguageMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
LOGIN_URL = "admin:login"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The wheel carries this folder as config/templates, which APP_DIRS finds.
        "DIRS": [] if (ROOT / "config" / "templates").is_dir() else [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# Served from the packages, so that nothing has to be collected into the installation.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
TIME_ZONE = "UTC"
MACHINE_ZONE = zones.machine_zone()
USE_TZ = True

# Addresses
PUBLIC_URL = environment.public_url(ENV)
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).netloc.removesuffix(f":{urlsplit(PUBLIC_URL).port}"))
if PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # Hooks and the bridge on the server's own machine speak plain HTTP over loopback.
    SECURE_REDIRECT_EXEMPT = [r"^api/", r"^healthz$", r"^mcp/?$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Cookies ignore ports, so Django's default names would clash with the person's own projects.
SESSION_COOKIE_NAME = "familiar_session"
CSRF_COOKIE_NAME = "familiar_csrf"
LANGUAGE_COOKIE_NAME = "familiar_language"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
CSRF_FAILURE_VIEW = "config.web.views.form_expired"
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000  # the Erase page has a box for each row
# As much as the web server lets in: Django would put a larger upload, not yet redacted, in a temporary file.
FILE_UPLOAD_MAX_MEMORY_SIZE = 2 * DATA_UPLOAD_MAX_MEMORY_SIZE

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "config.accounts.permissions.BearerAuthentication",
        "config.accounts.permissions.AdminAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["config.accounts.permissions.HasGrant"],
    "DEFAULT_PARSER_CLASSES": ["config.web.api.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "config.web.api.Pages",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "config.web.api.explain_error",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
OAUTH2_PROVIDER = {
    "OAUTH2_VALIDATOR_CLASS": "config.accounts.oauth.Validator",
    "ACCESS_TOKEN_GENERATOR": "config.accounts.tokens.new_secret",
    "ACCESS_TOKEN_EXPIRE_SECONDS": 3600,
    "REFRESH_TOKEN_EXPIRE_SECONDS": 90 * 24 * 3600,
    "REFRESH_TOKEN_REUSE_PROTECTION": True,
    "SCOPES": dict.fromkeys(["read", "write", "events", "commands"], ""),
    "DCR_ENABLED": True,
    # Registration also takes http to a loopback address, on any port.
    "ALLOWED_REDIRECT_URI_SCHEMES": ["https"],
    "ALLOW_LOCALHOST_LOOPBACK": True,
    "OAUTH2_GRANT_TYPES_SUPPORTED": ["authorization_code", "refresh_token"],
    "OAUTH2_TOKEN_ENDPOINT_AUTH_METHODS_SUPPORTED": ["none", "client_secret_basic", "client_secret_post"],
    "OAUTH2_PROTECTED_RESOURCE_NAME": "Familiar",
    "COMPLIANT_BCP_RFC9700_ACCESS_TOKEN_TRANSPORT": True,
    "COMPLIANT_BCP_RFC9700_AUTHZ_RESPONSE_ISS": True,
    "COMPLIANT_BCP_RFC9700_IMPLICIT_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PASSWORD_GRANT": True,
    "COMPLIANT_BCP_RFC9700_PKCE_METHOD": True,
    "COMPLIANT_BCP_RFC9700_TOKEN_STORAGE": True,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Familiar",
    "VERSION": "1",
    "SERVE_PERMISSIONS": ["config.accounts.permissions.HasGrant"],
    "SERVE_INCLUDE_SCHEMA": False,
}

# Queued jobs are signed, and a cluster throws away those it cannot verify. Naming the queue after
# the key lets servers with different keys share a database.
_queue = "familiar-" + hashlib.sha256(f"queue:{SECRET_KEY}".encode()).hexdigest()[:8]
_this_server = hashlib.sha256(os.fsencode(f"{socket.gethostname()}:{DATA_DIR}")).hexdigest()[:8]
_redis_url = ENV.ENVIRON.get("FAMILIAR_REDIS_URL")
Q_CLUSTER: dict[str, Any] = {
    "name": _queue,
    "label": gettext_lazy("Background jobs"),
    **({"redis": _redis_url} if _redis_url else {"orm": "default"}),
    "workers": 2,  # so that a slow model call holds up no backup
    "queue_limit": 2,
    "recycle": 0,  # the whole cluster ends when it is idle
    "timeout": 900,
    "retry": 7200,
    "ack_failures": True,
    "catch_up": False,
    "save_limit": 100,
    "guard_cycle": 2,
    "scheduler": False,  # the web process runs it
    # The lanes of config.server.clusters. A forked worker costs little; on Windows each loads Django anew.
    "ALT_CLUSTERS": {
        f"{_queue}-{_this_server}-lane-{workers}": {"workers": workers, "orm": "default"}
        for workers in ((2, 4, 8, 16, 32) if os.name == "nt" else (16, 48))
    },
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacting": {
            "()": "config.server.logs.RedactingFormatter",
            "fmt": "%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s",
        }
    },
    "handlers": {
        "file": {"class": "config.server.logs.LogFile", "formatter": "redacting"},
    },
    "root": {"handlers": ["file"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "waitress.queue": {"level": "ERROR"},
        **{app: {"level": "INFO"} for app in ("config", "cmdmemory", "knowledge", "nudges")},
    },
}
