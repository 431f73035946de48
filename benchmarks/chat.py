"""The wait for a first token, with and without tool servers, and what ten slow replies cost a hook."""

import argparse
import time
from contextlib import ExitStack
from statistics import median
from typing import Any

import httpx

from benchmarks.harness import installation, p95, verdict
from benchmarks.hooks import prepare_hooks, print_times, time_hooks
from benchmarks.nudges import create
from tests.support.chat import Model, Todos, calls, event
from tests.support.familiar import Familiar
from tests.support.tools import wait_for

TARGET_MS = 150
TOOL_SERVERS, TARGET_RATIO = 3, 1.5
STREAMS = 10
FACTS = 200
SEND = "/api/chat/gateway/send"


def first_token_ms(client: httpx.Client, url: str, body: dict[str, Any], token: str) -> float:
    started = time.perf_counter()
    with client.stream("POST", url, json=body) as reply:
        times = [time.perf_counter() for line in reply.iter_lines() if token in line]
    return (times[0] - started) * 1000


def time_tool_servers(familiar: Familiar, model: Model, rounds: int) -> None:
    """Send the same messages, in turn, to a companion with no tool server and to one with three."""
    chats = {}
    for count in (0, TOOL_SERVERS):
        backend = create(
            familiar, "/backends", name=f"{count} servers", kind="chat", url=model.url, model="m"
        )
        for number in range(count):
            command = Todos(familiar.home / f"todos{number}").command
            server = {"backend": backend, "command": command, "allowed_tools": ["list_todos"]}
            create(familiar, "/tool-servers", name=f"todo{number}", **server)
        chats[count] = familiar.api.post("/api/chat/conversations", json={"backend": backend}).json()["id"]
    samples: dict[int, list[float]] = {count: [] for count in chats}
    for number in range(rounds):
        for count in sorted(chats, reverse=number % 2 == 0):  # the second finds warmer caches
            body = {"conversation_id": chats[count], "message": f"Where does Kim{number} sit?"}
            samples[count].append(first_token_ms(familiar.api, SEND, body, "Nice"))
    print("First token, by the number of tool servers:")
    for count, times in samples.items():
        print(f"  {count:<20} p50 {median(times):5.1f} ms  p95 {p95(times):5.1f} ms")
    ratio = median(samples[TOOL_SERVERS]) / median(samples[0])
    print(f"  {ratio:.2f}x; {verdict(ratio <= TARGET_RATIO, f'at most {TARGET_RATIO}x')}")

    model.script = [calls(("list_todos", {}))]
    body = {"conversation_id": chats[TOOL_SERVERS], "message": "What is due?"}
    with_call = first_token_ms(familiar.api, SEND, body, "Nice")
    assert sum(name.endswith("list_todos") for name in model.offered) == TOOL_SERVERS
    assert "passport" in model.results[0], "the tool did not run"
    print(f"  {with_call:.0f} ms when the model first calls a tool, which starts its server")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    rounds = parser.parse_args().rounds
    with installation() as familiar, Model() as model, httpx.Client(trust_env=False) as direct:
        prepare_hooks(familiar)
        api = familiar.start().api
        for number in range(FACTS):
            familiar.tool("capture_fact", content=f"My colleague Kim{number} sits in room {number * 7}")
        familiar.tool("consolidate")
        backend = create(familiar, "/backends", name="own", kind="chat", url=model.url, model="m")
        chats = [
            api.post("/api/chat/conversations", json={"backend": backend}).json() for _ in range(STREAMS)
        ]

        baseline, through = [], []
        for number in range(rounds):
            body = {"conversation_id": chats[0]["id"], "message": f"Where does Kim{number} sit?"}
            baseline.append(first_token_ms(direct, f"{model.url}/chat/completions", {"messages": []}, "Nice"))
            through.append(first_token_ms(api, SEND, body, "Nice"))
        assert "Kim" in model.prompts[-1][0]["content"], "the model was given no memory"
        print(f"First token, with {FACTS} facts and a conversation that grows to {rounds} turns:")
        for label, samples in (("direct", baseline), ("through Familiar", through)):
            print(f"  {label:<20} p50 {median(samples):5.1f} ms  p95 {p95(samples):5.1f} ms")
        added = median(through) - median(baseline)
        print(f"  {added:.0f} ms added; {verdict(added <= TARGET_MS, f'at most {TARGET_MS} ms')}")

        time_tool_servers(familiar, model, rounds)

        def drip(request: Any) -> None:
            request.reply(content_type="text/event-stream")
            while not model.closed.wait(0.1):
                request.wfile.write(event({"choices": [{"delta": {"content": "word "}}]}))

        model.routes["/chat/completions"], asked = drip, len(model.requests)
        with ExitStack() as streams:
            for chat in chats:
                body = {"conversation_id": chat["id"], "message": "Tell me a long story"}
                streams.enter_context(api.stream("POST", f"{SEND}?html", json=body)).raise_for_status()
            wait_for(lambda: len(model.requests) == asked + STREAMS)
            print(f"Hooks, while {STREAMS} replies stream to the page at ten words a second:")
            worst = print_times(time_hooks(familiar, max(rounds // 2, 2)))
            busy = [api.get(f"/api/chat/conversations/{chat['id']}").json()["busy"] for chat in chats]
            assert all(busy), "a reply ended early"
            print(f"  {verdict(worst <= 3, 'at most 3x')}")


if __name__ == "__main__":
    main()
