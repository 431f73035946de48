"""What Familiar adds before a chat reply's first token, and what ten slow replies cost a hook."""

import argparse
import time
from contextlib import ExitStack
from statistics import median
from typing import Any

import httpx

from benchmarks.harness import installation, p95, verdict
from benchmarks.hooks import prepare_hooks, print_times, time_hooks
from benchmarks.nudges import create
from tests.support.chat import Model, event
from tests.support.tools import wait_for

TARGET_MS = 150
STREAMS = 10
FACTS = 200
SEND = "/api/chat/gateway/send"


def first_token_ms(client: httpx.Client, url: str, body: dict[str, Any], token: str) -> float:
    started = time.perf_counter()
    with client.stream("POST", url, json=body) as reply:
        times = [time.perf_counter() for line in reply.iter_lines() if token in line]
    return (times[0] - started) * 1000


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
            print(f"  {verdict(worst <= 2, 'at most 2x')}")


if __name__ == "__main__":
    main()
