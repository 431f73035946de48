from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, RefreshToken

from config.accounts import oauth
from config.accounts.login import create_login_link
from config.accounts.tokens import revoke_token
from config.models import Token
from config.privacy.redaction import scrub
from tests.support.connector import CALLBACK, RESOURCE, Connector, answer_in, register, rpc

pytestmark = pytest.mark.django_db


def works(tokens):
    return rpc(tokens["access_token"], "tools/list").status_code == 200


def test_a_refusal_leads_to_both_discovery_documents(client):
    refusal = client.post("/mcp")
    assert refusal.status_code == 401
    resource = client.get(refusal["WWW-Authenticate"].split('"')[1]).json()
    assert resource["resource"] == RESOURCE
    server = client.get(
        f"{resource['authorization_servers'][0]}/.well-known/oauth-authorization-server"
    ).json()
    assert server["registration_endpoint"] == "http://testserver/oauth/register"
    assert (server["code_challenge_methods_supported"], server["response_types_supported"]) == (
        ["S256"],
        ["code"],
    )
    assert "none" in server["token_endpoint_auth_methods_supported"]


@pytest.mark.parametrize("method", ["none", "client_secret_post"])
def test_a_connection_is_listed_refreshed_and_revoked(admin_client, method):
    connector = Connector(token_endpoint_auth_method=method)
    first = connector.connect(admin_client)
    second = connector.refresh(first)
    assert (works(first), works(second)) == (False, True)
    stored = str([*AccessToken.objects.values(), *RefreshToken.objects.values()])
    assert not any(second[kind] in stored + scrub(second[kind]) for kind in ("access_token", "refresh_token"))
    assert "Connected through OAuth" in admin_client.get("/admin/config/token/").text
    admin_client.post(
        "/admin/config/token/", {"action": "revoke", "_selected_action": Token.objects.get().pk}
    )
    assert not works(second)
    assert connector.refresh(second)["error"] == "invalid_grant"
    assert works(connector.connect(admin_client))


def test_a_refresh_token_may_come_twice_in_a_moment_and_not_later(admin_client):
    connector = Connector()
    first = connector.connect(admin_client)
    answers = [connector.refresh(first) for _ in range(3)]
    answers[0] = connector.refresh(answers[0])
    assert [works(tokens) for tokens in answers] == [True, True, True]
    RefreshToken.objects.exclude(revoked=None).update(revoked=F("revoked") - oauth.REPEAT_GRACE)
    assert connector.refresh(first)["error"] == "invalid_grant"
    assert [works(tokens) for tokens in answers] == [False, False, False]
    listing = admin_client.get("/admin/config/token/").text
    assert "Cut off" in listing and "Connected through OAuth" not in listing


def test_a_refresh_token_that_was_given_up_gets_no_grace(admin_client):
    connector = Connector()
    tokens = connector.connect(admin_client)
    Client().post("/oauth/revoke", connector.identity | {"token": tokens["refresh_token"]})
    assert connector.refresh(tokens)["error"] == "invalid_grant"


def test_consenting_again_starts_from_the_earlier_choices(admin_client):
    connector = Connector()
    connector.connect(admin_client, name="Phone", scopes=["read", "events"], domains=["work"])
    Token.objects.get().project_limits.create(spelled="since-erased")

    def ticked(client):
        form = admin_client.get(client.address()).context["form"]
        return {field.name: field.value() for field in form}

    limits = {"domains": ["work"], "projects": ["since-erased"]}
    assert ticked(connector) == {"name": "Phone", "scopes": ["read", "events"], **limits}
    assert ticked(Connector()) == {"name": "Claude", "scopes": ["read"], **limits}
    connector.connect(admin_client, **ticked(connector))
    assert Token.objects.get(revoked_at=None).projects == ["since-erased"]


def test_a_valid_address_is_kept_beside_one_that_is_not():
    assert register(redirect_uris=["cursor://app/callback", CALLBACK]).json()["redirect_uris"] == [CALLBACK]


@pytest.mark.parametrize("challenge", ["", "short"])
def test_a_challenge_that_no_verifier_fits_is_refused(admin_client, challenge):
    address = f"{Connector().address(code_challenge=None)}&code_challenge={challenge}"
    response = admin_client.post(address, {"name": "x", "scopes": ["read"]})
    assert (response.status_code, Token.objects.count()) == (400, 0)


def test_only_what_the_owner_ticked_is_granted(admin_client):
    connector, query = Connector(), {"scope": "read write hooks offline_access", "approval_prompt": "auto"}
    tokens = connector.connect(admin_client, query, scopes=["read"])
    assert tokens["scope"] == "read"
    refusal = rpc(tokens["access_token"], "tools/call", name="capture_fact", arguments={"content": "x"})
    assert refusal.status_code == 403
    assert refusal["WWW-Authenticate"].endswith('error="insufficient_scope", scope="read write"')
    assert connector.refresh(tokens, scope="write")["error"] == "invalid_scope"
    tokens = connector.refresh(tokens, scope=query["scope"])
    assert tokens["scope"] == "read"
    assert admin_client.get(connector.address(**query)).status_code == 200, "it is asked again"
    refused = admin_client.post(connector.address(**query), {"name": "x", "scopes": ["hooks"]})
    assert list(refused.context["form"].errors) == ["scopes"]
    assert works(tokens)


def test_a_new_consent_does_not_widen_the_old_tokens(admin_client):
    connector = Connector()
    narrow = connector.connect(admin_client, domains=["work"])
    unused_code = connector.code(admin_client, domains=["work"])
    assert works(connector.connect(admin_client))
    assert not works(narrow)
    assert connector.refresh(narrow)["error"] == connector.exchange(unused_code)["error"] == "invalid_grant"
    assert admin_client.get(Connector().address()).context["form"]["name"].value() == "Claude 2"


def test_a_code_needs_its_verifier_and_its_client_and_works_once(admin_client):
    connector = Connector()
    code = connector.code(admin_client)
    assert connector.exchange(code, code_verifier="w" * 64)["error"] == "invalid_grant"
    assert Connector().exchange(code)["error"] == "invalid_grant"
    assert connector.exchange(code, resource="http://127.0.0.1:9/mcp")["error"] == "invalid_target"
    assert (
        Client().post("/oauth/token", {"grant_type": "client_credentials"}).json()["error"]
        == "unsupported_grant_type"
    )
    assert works(connector.exchange(code))
    assert connector.exchange(code)["error"] == "invalid_grant"


def test_a_token_opens_only_its_own_resource_and_only_for_an_hour(admin_client, client):
    tokens = Connector().connect(admin_client, {"resource": None})
    secret = tokens["access_token"]
    assert works(tokens)
    assert rpc(secret, "tools/list", {"Host": "localhost"}).status_code == 401
    assert client.get("/api/schema", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    assert client.post(f"/mcp?access_token={secret}").status_code == 401
    AccessToken.objects.update(resource=[])
    assert not works(tokens)
    AccessToken.objects.update(resource=[RESOURCE], expires=timezone.now())
    assert not works(tokens)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"redirect_uri": "http://127.0.0.1:9/other"}, "did not register"),
        ({"redirect_uri": "http://localhost:port/callback"}, "malformed"),
        ({"client_id": "unknown"}, "not registered"),
        ({"resource": "http://127.0.0.1:9/mcp"}, "another address"),
        ({"resource": "http://["}, "malformed"),
        ({"code_challenge": None}, "Code challenge required"),
        ({"code_challenge_method": "plain"}, "S256"),
        ({"response_type": "token"}, "malformed"),
    ],
)
def test_a_bad_request_is_explained_and_redirects_nowhere(admin_client, changes, cause):
    response = admin_client.post(Connector().address(**changes), {"name": "x", "scopes": ["read"]})
    assert (response.status_code, cause in response.text, Token.objects.count()) == (400, True, 0)


def test_nothing_is_granted_without_the_owners_consent(admin_client, admin_user):
    address, consent = Connector().address(), {"name": "x", "scopes": ["read"]}
    assert Client().post(address, consent)["Location"].startswith("/admin/login/")
    forged = Client(enforce_csrf_checks=True)
    forged.force_login(admin_user)
    assert forged.post(address, consent).status_code == 403
    denial = answer_in(admin_client.post(address, {"deny": ""}))
    assert denial == {"error": "access_denied", "state": "s", "iss": "http://testserver"}
    assert not Token.objects.exists()


def test_a_login_link_leads_on_to_the_page_that_asked_for_it(client):
    address = Connector(client_name="<b>x").address()
    assert "An assistant asks to connect" in client.get(address, follow=True).text
    assert client.get(create_login_link(""))["Location"] == address
    assert "<b>x" not in client.get(address).text
    assert client.get("/admin/login/", {"next": address})["Location"] == address
    assert client.get(create_login_link(""))["Location"] == "/admin/"
    assert client.get("/admin/login/", {"next": "//127.0.0.1:9/"})["Location"] == "/admin/"


@pytest.mark.parametrize(
    "changes",
    [
        {"redirect_uris": []},
        {"redirect_uris": CALLBACK},
        {"redirect_uris": ["http://example.org/callback"]},
        {"redirect_uris": ["javascript:alert(1)"]},
        {"redirect_uris": ["https://claude.ai@example.org/"]},
        {"redirect_uris": ["https://example.org\\.claude.ai/"]},
        {"redirect_uris": [f"{CALLBACK} http://example.org/"]},
        {"redirect_uris": ["https://example.org:port/"]},
        {"client_name": "x" * 101},
        {"token_endpoint_auth_method": "private_key_jwt"},
    ],
)
def test_a_bad_registration_names_its_field(changes):
    response = register(**changes)
    assert (response.status_code, Application.objects.count()) == (400, 0)
    assert response.json()["error_description"].startswith(*changes)


def test_registrations_are_limited_and_pruned(admin_client):
    connected, revoked = Connector(), Connector()
    tokens = connected.connect(admin_client)
    revoked.connect(admin_client, name="Old")
    revoke_token(name="Old")
    statuses = [register().status_code for _ in range(oauth.MOST_REGISTRATIONS_AN_HOUR + 1)]
    assert statuses == [201] * oauth.MOST_REGISTRATIONS_AN_HOUR + [429]
    Application.objects.update(created=timezone.now() - timedelta(days=2))
    AccessToken.objects.update(expires=timezone.now() - timedelta(days=80))
    assert register().status_code == 201
    oauth.prune_oauth()
    assert Application.objects.count() == 3
    assert works(connected.refresh(tokens))
    long_ago = timezone.now() - timedelta(days=91)
    AccessToken.objects.update(expires=long_ago)
    RefreshToken.objects.exclude(revoked=None).update(revoked=long_ago)
    oauth.prune_oauth()
    assert (AccessToken.objects.count(), RefreshToken.objects.count()) == (0, 0)
