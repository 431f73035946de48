"""The bridge, through the MCP SDK's client and a real server."""

import asyncio
import json
import re
import subprocess
import sys

import pytest
from mcp.shared.exceptions import MCPError

from knowledge.tools.catalogue import TOOLS
from tests.support.bridge import LEGACY, MODERN, bridge, error_of, result_of, run
from tests.support.endpoint import Endpoint, completion
from tests.support.tools import ROOT

URIS = {"memory://briefing", "memory://profile"}
IMPATIENT = (
    f"import sys; sys.path.insert(0, {str(ROOT)!r}); "
    "import knowledge.tools.wire, manage; knowledge.tools.wire.PATIENCE = 3; manage.main()"
)


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_every_tool_and_resource(familiar, revision):
    called = set()

    async def scenario():
        async with bridge(familiar, revision=revision, env={"FAMILIAR_AUTOSTART": "1"}) as client:

            async def call(tool, **arguments):
                called.add(tool)
                result = await result_of(client, tool, **arguments)
                assert set(TOOLS[tool].result_keys.split()) <= set(result)
                return result

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert tools["search_knowledge"].annotations.read_only_hint
            assert not tools["capture_fact"].annotations.destructive_hint
            assert tools["capture_fact"].input_schema["required"] == ["content"]
            assert "capture_fact" in client.instructions

            event = await call("log_event", event_type="message", role="user", content="Ada bakes sourdough")
            fact = await call(
                "capture_fact", content="My sister Ada runs a bakery", source_event_id=event["event_id"]
            )
            assert fact["session_id"] == event["session_id"]
            assert (await call("get_session_context"))["facts"][0]["id"] == fact["fact_id"]
            assert len((await call("search_knowledge", query="bakery"))["pending"]) == 1
            for content in ("My name is Nora", "I use Vim", "I use Emacs"):
                await call("capture_fact", content=content)
            (conflict,) = (await call("consolidate"))["conflicts"]
            assert (await call("settle_conflict", conflict_id=conflict["id"], keep="newer"))["older"][
                "status"
            ] == "superseded"
            assert (await call("get_entity", name="ada"))["found"]
            (about_ada,) = (await call("get_context", topic="Ada"))["search"]["results"]
            assert about_ada["fact"]["id"] == fact["fact_id"]
            assert "Nora" in (await call("get_profile"))["profile"]
            assert "medical" in [domain["name"] for domain in (await call("get_schemas"))["domains"]]
            assert (await call("get_stats"))["facts"] == {"active_latest": 3, "total": 4}
            assert (await call("get_events"))["events"][0]["content"] == "Ada bakes sourdough"
            assert (await call("search_events", query="sourdough"))["results"][0]["event"]["id"] == event[
                "event_id"
            ]
            new = await call("update_fact", fact_id=fact["fact_id"], content="My sister Ada runs a café")
            first, _ = (await call("get_history", fact_id=new["fact_id"]))["versions"]
            assert first["sources"][0]["events"][0]["id"] == event["event_id"]
            assert (await call("retract_fact", fact_id=new["fact_id"]))["fact"]["status"] == "retracted"
            assert "Emacs" in str(await call("recall", query="Emacs"))
            assert (await call("list_sessions"))["sessions"] == []  # nobody has replied
            assert called == set(tools)

            assert {str(resource.uri) for resource in (await client.list_resources()).resources} == URIS
            for uri in URIS:
                assert "Nora" in (await client.read_resource(uri)).contents[0].text
            assert (await error_of(client, "capture_fact", content="x", colour="red")).startswith("colour:")
            assert (await error_of(client, "consolidate", force=True)).startswith("force:")
            assert (await error_of(client, "get_history", fact_id="nothing")).startswith("fact_id:")

    run(scenario())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
@pytest.mark.parametrize("revision", [LEGACY, MODERN])
def test_subscribers_hear_of_another_process_s_change(familiar, revision):
    familiar.start()
    heard = set()

    def change():
        familiar.run("capture", "My name is Nora")
        familiar.run("consolidate")

    async def note(message):
        if getattr(message, "method", "") == "notifications/resources/updated":
            heard.add(str(message.params.uri))

    async def scenario():
        async with bridge(familiar, revision=revision, message_handler=note) as client:
            assert client.server_capabilities.resources.subscribe
            if revision == LEGACY:
                with pytest.raises(MCPError, match="memory://briefing"):
                    await client.subscribe_resource("memory://nothing")
                for uri in URIS:
                    await client.subscribe_resource(uri)
                await asyncio.to_thread(change)
                while heard != URIS:
                    await asyncio.sleep(0.05)
                return
            async with client.listen(resource_subscriptions=list(URIS)) as events:
                await asyncio.to_thread(change)
                async for event in events:
                    heard.add(event.uri)
                    if heard == URIS:
                        break

    run(scenario())
    assert heard == URIS


def test_each_bridge_is_one_conversation_and_survives_a_restart(familiar):
    familiar.start()

    async def scenario():
        async with bridge(familiar) as one, bridge(familiar) as other:
            await result_of(one, "capture_fact", content="I like tea")
            await result_of(other, "capture_fact", content="I like rain")
            familiar.kill()
            waiting = asyncio.create_task(result_of(one, "capture_fact", content="I like jazz"))
            await asyncio.to_thread(familiar.start)
            await waiting
            facts = (await result_of(one, "get_session_context"))["facts"]
            assert [fact["content"] for fact in facts] == ["I like tea", "I like jazz"]

    run(scenario())


def test_a_call_whose_answer_was_lost_is_stored_once(familiar):
    familiar.start()

    def forward(request):
        headers = {name: value for name, value in request.headers.items() if name.startswith("Familiar-")}
        reply = familiar.api.post(request.path, json=request.body, headers=headers)
        return None if len(proxy.requests) % 2 else (reply.status_code, reply.text)

    async def scenario():
        async with bridge(familiar, "--url", proxy.url, env={"FAMILIAR_TOKEN": "any"}) as client:
            fact = await result_of(client, "capture_fact", content="I like tea <private>and gin</private>")
            assert not fact["duplicate"]
            await result_of(client, "log_event", event_type="message", role="user", content="hello")
            await result_of(client, "update_fact", fact_id=fact["fact_id"], content="I like green tea")

    with Endpoint(forward) as proxy:
        run(scenario())
    assert len(proxy.requests) == 6
    assert "gin" not in proxy.requests[0].body["content"]
    counts = [
        familiar.sql(f"SELECT count(*) FROM knowledge_{table}")[0][0]
        for table in ("capture", "event", "fact")
    ]
    assert counts == [2, 1, 2]


def test_a_server_elsewhere_is_reached_by_url_and_token(make_familiar):
    server, laptop = make_familiar("server").start(), make_familiar("laptop")
    token = re.search(r"fam_\w+", server.run("token", "create", "laptop").stdout)[0]

    async def scenario():
        async with bridge(laptop, env={"FAMILIAR_URL": server.url, "FAMILIAR_TOKEN": token}) as client:
            await result_of(client, "capture_fact", content="I like tea")
            server.run("token", "revoke", "laptop")
            assert "revoked" in await error_of(client, "get_stats")
        async with bridge(laptop, "--url", server.url) as client:
            assert "FAMILIAR_TOKEN" in await error_of(client, "get_stats")

    run(scenario())
    assert server.tool("get_stats")["pending"] == 1
    assert not laptop.data.exists()


def test_a_stale_server_json_gets_nothing(familiar):
    familiar.run("init")
    (familiar.data / "token").write_text("fam_secret")

    async def scenario():
        async with bridge(familiar) as client:
            assert "not running" in await error_of(client, "capture_fact", content="I like tea")

    with Endpoint(lambda request: (200, "{}")) as stranger:
        (familiar.data / "server.json").write_text(json.dumps({"url": stranger.url, "pid": 99999}))
        run(scenario())
        familiar.run("log-event", "--content", "hello")
    assert stranger.requests == []


def test_a_long_consolidation_reports_progress_and_goes_on_in_the_background(familiar):
    progress = []

    def slowly(request):
        model.released.wait()
        return completion(
            {"facts": [{"number": 1, "domain": "drinks", "importance": 0.5}], "summary": "Tea."}
        )

    async def note(done, total, message):
        progress.append(done)

    async def scenario():
        async with bridge(familiar) as client:
            await result_of(client, "capture_fact", content="I like tea")
            return (await client.call_tool("consolidate", {}, progress_callback=note)).structured_content

    with Endpoint(slowly) as model:
        familiar.env["FAMILIAR_PROVIDER"] = "api"
        familiar.configure(intelligence={"api": {"base_url": model.url, "model": "any"}})
        familiar.start()
        familiar.argv = [sys.executable, "-c", IMPATIENT]
        assert run(scenario())["in_progress"]
        model.released.set()
        familiar.tool("consolidate")
    assert progress[0] == 1
    assert familiar.sql("SELECT domain FROM knowledge_fact") == [("drinks",)]


def test_only_protocol_goes_to_stdout(familiar):
    hello = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*familiar.argv, "mcp"], env=familiar.env, **pipes) as process:
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
            file=process.stdin,
            flush=True,
        )
        assert json.loads(process.stdout.readline())["result"]["serverInfo"]["name"] == "familiar"
        rest, _ = process.communicate("not json\n")
    assert (process.returncode, rest) == (0, "")
