import pytest

from config.accounts.tokens import create_token, grant_for
from tests.knowledge.admin.stock import make_fact
from tests.support.projects import project

URL = "/admin/config/token/"


def test_the_secret_is_shown_once_and_kept_nowhere(admin_client):
    make_fact("Orders ship daily.", project=project("a, b"))
    form = {"name": "laptop", "scopes": ["read"], "domains": "work", "projects": "a, b"}
    response = admin_client.post(f"{URL}add/", form)
    secret, token = response.context["secret"], response.context["token"]
    assert secret in response.text
    assert "no-store" in response["Cache-Control"]
    assert "Never used" in admin_client.get(URL).text
    grant = grant_for(secret)
    assert (grant.scopes, grant.domains, grant.projects) == ({"read"}, ("work",), (project("a, b").pk,))
    later = admin_client.get(URL).text + admin_client.get(f"{URL}{token.pk}/change/").text
    assert not any(
        text in later + str(dict(admin_client.session)) for text in (secret, token.digest, "Never used")
    )
    assert "name" in admin_client.post(f"{URL}add/", form).context["form"].errors


def test_a_limit_must_be_one_that_exists_and_what_stays_open_is_said(admin_client):
    form = {"name": "laptop", "scopes": ["events"], "domains": ["wrok"], "projects": ["shop"]}
    assert list(admin_client.post(f"{URL}add/", form).context["form"].errors) == ["domains", "projects"]
    admin_client.post(f"{URL}add/", form | {"domains": ["work"], "projects": []})
    assert "Conversations stay open" in admin_client.get(URL).text


def test_a_token_is_revoked_and_never_edited(admin_client):
    token, secret = create_token(name="laptop", scopes=["read"])
    assert admin_client.post(f"{URL}{token.pk}/change/", {"scopes": '["write"]'}).status_code == 403
    revoke = {"action": "revoke", "_selected_action": token.pk}
    admin_client.post(URL, revoke)
    assert grant_for(secret) is None
    _, successor = create_token(name="laptop", scopes=["read"])
    admin_client.post(URL, revoke)
    assert grant_for(successor).scopes == {"read"}


def test_the_command_names_a_domain_that_nothing_has(familiar):
    done = familiar.run("token", "create", "laptop", "--domain", "wrok", "--domain", "Work")
    assert done.stdout.startswith("fam_") and "No fact has the domain wrok. Known: " in done.stderr


@pytest.mark.parametrize("hint", ["health", "Health", "健康", "medical"])
def test_a_domain_is_one_under_each_of_its_names(hint, api, token_client):
    api.post("/api/knowledge/capture_fact", {"content": "The scan is on Monday", "domain_hint": hint})
    api.post("/api/knowledge/consolidate", {})
    for ticked in ("medical", "Health"):
        facts = token_client(["read"], domains=[ticked]).get("/api/knowledge/facts").json()["results"]
        assert [fact["domain"] for fact in facts] == ["medical"]


def test_limits_are_listed_in_the_pages_language(admin_client, set_options):
    create_token(name="phone", scopes=["read"], domains=["medical"])
    set_options(language="zh-hans")
    assert '<td class="field-reach">健康</td>' in admin_client.get(URL).text
