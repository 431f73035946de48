import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.cache import cache
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone
from django.utils.regex_helper import normalize

from config.accounts.grants import Scope
from config.accounts.login import create_login_link
from config.accounts.tokens import create_token, owner_token, revoke_token
from config.models import LoginLink, Token

pytestmark = pytest.mark.django_db

OPEN = {
    "/healthz",
    "/admin/login/",
    "/.well-known/oauth-authorization-server",
    "/.well-known/oauth-protected-resource",
    "/.well-known/oauth-protected-resource/mcp",
    *(f"/oauth/{name}" for name in ("register", "token", "revoke")),
}
METHODS = ("get", "post", "put", "patch", "delete")


def routes(patterns=None, prefix=""):
    """A path for every route, with 1 for each parameter."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        template, names = normalize(entry.pattern.regex.pattern)[0]
        path = prefix + template % {name: "knowledge" if name == "app_label" else "1" for name in names}
        yield from routes(entry.url_patterns, path) if hasattr(entry, "url_patterns") else ["/" + path]


def scope_of(path):
    for start, scope in {"hooks": Scope.HOOKS, "commands": Scope.COMMANDS, "nudges": Scope.NUDGES}.items():
        if path.startswith(f"/api/{start}"):
            return {scope}
    return {Scope.READ, Scope.WRITE, Scope.EVENTS}


def is_turned_away(response):
    to_login = response.status_code == 302 and re.match(r"/admin/($|login/)", response["Location"])
    return bool(to_login) or response.status_code in (401, 403, 405)


@pytest.mark.long
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer "}])
def test_no_route_opens_without_credentials(headers):
    paths = set(routes()) - OPEN
    assert {"/api/schema", "/api/nudges", "/api/commands/rules", "/admin/config/token/"} <= paths
    client = Client(headers=headers)
    calls = [(method, path) for path in sorted(paths) for method in METHODS]
    assert [call for call in calls if not is_turned_away(getattr(client, call[0])(call[1]))] == []


@pytest.mark.long
def test_no_api_route_opens_with_every_permission_but_its_own(token_client):
    paths = {path for path in routes() if path.startswith("/api/")} - {"/api/schema"}
    assert {"/api/nudges", "/api/commands/rules"} <= paths
    for path in sorted(paths):
        client = token_client(set(Scope) - scope_of(path))
        statuses = {getattr(client, method)(path).status_code for method in METHODS}
        assert 403 in statuses and statuses <= {403, 405}, path


def test_a_token_does_not_open_the_admin():
    client = Client(headers={"Authorization": f"Bearer {owner_token()}"})
    paths = {path for path in routes() if path.startswith("/admin/")} - OPEN
    assert {"/admin/", "/admin/config/token/"} <= paths
    for path in paths:
        assert is_turned_away(client.get(path)), path


@pytest.mark.long
def test_a_staff_user_without_permissions_gets_no_further_than_a_stranger(client):
    client.force_login(User.objects.create(username="guest", is_staff=True))
    for path in set(routes()) - OPEN - {"/admin/logout/"}:
        assert is_turned_away(client.get(path)), path


def test_a_token_is_stored_hashed_shows_its_use_and_can_be_revoked(client):
    token, secret = create_token(name="cursor", scopes=["read"])
    assert secret not in str(list(Token.objects.values()))
    headers = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/schema", headers=headers).status_code == 200
    token.refresh_from_db()
    assert token.last_used_at is not None
    revoke_token(name="cursor")
    assert client.get("/api/schema", headers=headers).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "evil.example"}, 400),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:7411", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "localhost:7411", "Origin": "http://localhost:7411"}, 200),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    assert client.get("/healthz", headers=headers).status_code == status


def test_a_login_link_works_once():
    link = create_login_link("")
    assert Client().get(link)["Location"] == "/admin/"
    assert Client().get(link)["Location"] == "/admin/login/"
    assert not User.objects.get().has_usable_password()


def test_a_login_link_expires(client):
    link = create_login_link("")
    LoginLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert client.get(link)["Location"] == "/admin/login/"


def test_password_guessing_is_cut_off_but_a_link_still_works(client):
    guess = {"username": "owner", "password": "guess"}
    cache.clear()  # the count of failed logins is the process's
    try:
        assert [client.post("/admin/login/", guess).status_code for _ in range(11)] == [200] * 10 + [429]
        assert client.get(create_login_link(""))["Location"] == "/admin/"
    finally:
        cache.clear()


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("/api/knowledge/facts?project=%00", 200),
        ("/admin/cmdmemory/lesson/?q=%00", 200),
        ("/admin/config/token/?name=%00", 200),
        ("/admin/django_q/success/%00/change/", 404),
    ],
)
def test_a_nul_in_an_address_is_no_server_error(url, status, admin_client):
    assert admin_client.get(url).status_code == status
