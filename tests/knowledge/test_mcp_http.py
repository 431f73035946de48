import json
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.auth import AuthorizationCodeResult, OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import OAuthClientMetadata
from playwright.sync_api import expect

from config.accounts.grants import Scope
from config.accounts.tokens import create_token, owner_token
from knowledge.mcp import http
from knowledge.models import Capture, Fact
from knowledge.tools import wire
from knowledge.tools.catalogue import TOOLS
from tests.support.bridge import result_of, run
from tests.support.connector import Connector, call, rpc

WORK = "The release train leaves on Thursdays, says Ingrid."
HEALTH = "The user takes warfarin on Thursdays, says Dr Okafor."


def result(secret, tool, /, **arguments):
    answer = call(secret, tool, **arguments)
    assert not answer["isError"], answer
    assert json.loads(answer["content"][0]["text"]) == answer["structuredContent"]
    return answer["structuredContent"]


@pytest.fixture
def owner(db):
    return owner_token()


@pytest.fixture
def facts(api):
    told = {"work": WORK, "medical": HEALTH}
    for domain, content in told.items():
        api.post("/api/knowledge/capture_fact", {"content": content, "domain_hint": domain})
    api.post("/api/knowledge/consolidate")
    return {fact.domain: fact.uid for fact in Fact.objects.all()}


def test_every_declared_tool_is_offered_with_the_two_for_research(owner):
    tools = {tool["name"]: tool for tool in rpc(owner, "tools/list").json()["result"]["tools"]}
    assert list(tools) == [*TOOLS, "search", "fetch"]
    assert tools["search"]["annotations"]["readOnlyHint"]
    assert tools["fetch"]["inputSchema"]["required"] == ["id"]


def test_bad_requests_are_refused_with_their_cause(owner, api):
    assert rpc(owner, "tools/call", name="remember").json()["error"]["code"] == -32602
    assert rpc(owner, "tools/list", {"Origin": "http://127.0.0.1:9"}).status_code == 403
    assert api.get("/mcp").status_code == 405
    assert api.post("/mcp", "{", content_type="application/json").json()["error"]["code"] == -32700
    assert api.post("/mcp", [], HTTP_ACCEPT="application/json").status_code == 400
    assert call(owner, "capture_fact")["content"][0]["text"].startswith("content:")
    result(owner, "capture_fact", content="Bees\0 like \ud800clover.")
    assert Capture.objects.get().content == "Bees\ufffd like \ufffdclover."


def test_the_admins_cookie_is_no_key(admin_client):
    assert admin_client.post("/mcp").status_code == 401


def test_each_tool_and_resource_needs_its_scope(db):
    secrets = {scope: create_token(name=scope, scopes=set(Scope) - {scope})[1] for scope in Scope}
    for tool in http.OFFERED.values():
        assert f"lacks the {tool.scope}" in call(secrets[tool.scope], tool.name)["content"][0]["text"]
    assert "lacks the read" in rpc(secrets[Scope.READ], "resources/read", uri="memory://profile").text


def test_search_finds_what_fetch_then_gives(owner, facts, settings, admin_client):
    settings.PUBLIC_URL = "http://testserver"
    for role, text in [("user", "Why is the kiln so slow?"), ("assistant", "Its lining is damp.")]:
        result(owner, "log_event", event_type="message", role=role, content=text, session_id="kiln")
    for query, text in [("release train", WORK), ("slow kiln", "Its lining is damp.")]:
        found = result(owner, "search", query=query)["results"][0]
        document = result(owner, "fetch", id=found["id"])
        assert text in document["text"]
        assert text in admin_client.get(found["url"]).text
    reader = create_token(name="reader", scopes=["read"])[1]
    assert call(reader, "fetch", id=found["id"])["isError"]
    result(owner, "retract_fact", fact_id=facts["work"])
    assert result(owner, "fetch", id=facts["work"])["text"].startswith("[retracted")


def test_a_connection_limited_to_one_domain_finds_no_trace_of_another(admin_client, facts):
    secret = Connector().connect(admin_client, domains=["work"])["access_token"]
    asked = {"query": "Thursdays", "topic": "Thursdays", "name": "Okafor", "fact_id": facts["medical"]}
    asked["id"] = facts["medical"]
    seen = [rpc(secret, "resources/read", uri=f"memory://{name}").json() for name in ("briefing", "profile")]
    for tool in (tool for tool in http.OFFERED.values() if tool.scope == Scope.READ):
        required = tool.input_schema().get("required", [])
        seen.append(call(secret, tool.name, **{name: asked[name] for name in required}))
    assert "Ingrid" in str(seen)
    assert [
        word for word in ("warfarin", "Dr Okafor", "medical", facts["medical"]) if word in str(seen)
    ] == []


def test_a_long_consolidation_goes_on_after_the_answer(owner, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(http, "call_tool", lambda *args, **kwargs: release.wait(60))
    monkeypatch.setattr(wire, "PATIENCE", -2)
    try:
        assert result(owner, "consolidate")["in_progress"]
    finally:
        release.set()


class Storage:
    tokens = client_info = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client_info

    async def set_client_info(self, client_info):
        self.client_info = client_info


@pytest.mark.both_engines
def test_the_sdks_client_connects_by_consent_in_a_browser_until_it_is_revoked(familiar, page):
    familiar.start()
    for domain, content in {"work": WORK, "medical": HEALTH}.items():
        familiar.tool("capture_fact", content=content, domain_hint=domain)
    addresses, answers, storage = Queue(), Queue(), Storage()

    async def send_to_browser(address):
        addresses.put(address)

    async def await_answer():
        return AuthorizationCodeResult(**answers.get(timeout=120))

    metadata = OAuthClientMetadata(client_name="Claude", redirect_uris=[f"{familiar.url}/healthz"])
    auth = OAuthClientProvider(f"{familiar.url}/mcp", metadata, storage, send_to_browser, await_answer)

    async def search(mode):
        async with httpx2.AsyncClient(auth=auth, trust_env=False, timeout=120) as web:
            transport = streamable_http_client(f"{familiar.url}/mcp", http_client=web)
            async with Client(transport, mode=mode) as client:
                return str(await result_of(client, "search_knowledge", query="Thursdays"))

    def answer(button):
        page.get_by_role("button", name=button).click()
        page.wait_for_url("**/healthz?*")
        given = dict(parse_qsl(urlsplit(page.url).query))
        answers.put({"code": "", **{key: value for key, value in given.items() if key != "error"}})

    with ThreadPoolExecutor(1) as connector:
        found = connector.submit(run, search("auto"))
        page.goto(addresses.get(timeout=120))
        expect(page.get_by_text("An assistant asks to connect")).to_be_visible()
        page.get_by_label("Login link").fill(familiar.run("open", "--print").stdout)
        page.get_by_role("button", name="Continue").click()
        page.get_by_label("Work").check()
        answer("Allow")
        assert ("Ingrid" in found.result(), "warfarin" in found.result()) == (True, False)

        first, auth.context.token_expiry_time = storage.tokens, 1
        assert "Ingrid" in connector.submit(run, search("legacy")).result()
        assert storage.tokens.refresh_token != first.refresh_token

        page.goto(f"{familiar.url}/admin/config/token/")
        page.get_by_role("link", name="Claude").click()
        page.get_by_role("button", name="Revoke this token").click()
        expect(page.get_by_text("Revoked “Claude”")).to_be_visible()
        refused = connector.submit(run, search("auto"))
        page.goto(addresses.get(timeout=120))
        answer("Deny")
        assert "No authorization code" in repr(refused.exception())
