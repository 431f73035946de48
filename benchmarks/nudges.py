"""How late nudges arrive, measured at a loopback gateway from the time that the silence ran out.

One nudge on an idle server is the baseline. Then twenty fall due, while a consolidation's model call
hangs in a job and ten other nudges hang on a second backend.
"""

import statistics
import time
from typing import Any

from benchmarks.harness import installation, p95, verdict
from tests.support.chat import Gateway, Model, PushService
from tests.support.familiar import Familiar
from tests.support.tools import wait_for

NUDGES = 20
HANGING = 10
INTERVAL = 10  # seconds
TARGET = 10


def create(familiar: Familiar, path: str, **fields: Any) -> int:
    assert familiar.api
    return int(familiar.api.post(f"/api/nudges{path}", json=fields).raise_for_status().json()["id"])


def add_nudges(familiar: Familiar, gateway: Gateway, chats: list[str], seconds: float) -> None:
    backend = create(familiar, "/backends", name=gateway.url, url=gateway.url)
    pace = {"interval_min": seconds / 60, "interval_max": seconds / 60, "max_unanswered": 1}
    for chat in chats:
        create(familiar, "", name=chat, backend=backend, conversation=chat, message="It is {{now}}.", **pace)


def lateness(gateway: Gateway, delays: dict[str, float], seconds: float) -> list[float]:
    """The person speaks in each conversation after its delay; how late does each nudge then come?"""
    seen, began, due = len(gateway.nudges), time.time(), {}
    for chat, delay in delays.items():
        time.sleep(max(0, began + delay - time.time()))
        due[chat] = gateway.say(chat=chat) + seconds
    wait_for(lambda: len(gateway.nudges) >= seen + len(due), seconds + 120)
    arrivals = gateway.nudges[seen:]
    assert sorted(chat for _at, chat, _message in arrivals) == sorted(due), "a nudge was sent twice"
    return [at - due[chat] for at, chat, _message in arrivals]


def hang_a_model_call(familiar: Familiar, model: Model) -> None:
    """The end of a conversation has a job consolidate it, and the model never answers."""
    model.routes["/chat/completions"] = model.hang
    session = {"session_id": "bench", "cwd": str(familiar.home)}
    familiar.hook({**session, "hook_event_name": "UserPromptSubmit", "prompt": "My sister lives in Porto."})
    familiar.hook({**session, "hook_event_name": "SessionEnd"})
    wait_for(lambda: model.requests)


def show(label: str, samples: list[float], *, judged: bool = True) -> None:
    figures = f"median {statistics.median(samples):.2f} s, p95 {p95(samples):.2f} s, max {max(samples):.2f} s"
    judgement = "; " + verdict(
        0 <= min(samples) <= max(samples) < TARGET, f"each within {TARGET} s, none early"
    )
    print(f"{label}: {figures}{judgement if judged else ''}", flush=True)


def main() -> None:
    with (
        installation() as familiar,
        Gateway() as gateway,
        Gateway() as stuck,
        PushService() as push,
        Model() as model,
    ):
        familiar.env["FAMILIAR_PROVIDER"] = "api"
        familiar.configure(intelligence={"api": {"base_url": model.url, "model": "m", "timeout_ms": 600_000}})
        familiar.start()
        create(familiar, "/channels", name="phone", kind="endpoint", address=push.url)
        gateway.say(role="assistant", chat="alone")
        add_nudges(familiar, gateway, ["alone"], 4)
        alone = [late for _round in range(5) for late in lateness(gateway, {"alone": 0}, 4)]
        show("1 nudge, idle server", alone, judged=False)

        hanging, chats = [f"stuck-{n}" for n in range(HANGING)], [f"chat-{n}" for n in range(NUDGES)]
        for chat in hanging:
            stuck.say(ago=3600, chat=chat)
        # Half of them hang on reading the conversation, and half on sending.
        stuck.routes = dict.fromkeys(
            ["/gateway/send", *(f"/conversations/{c}" for c in hanging[::2])], stuck.hang
        )
        for chat in chats:
            gateway.say(role="assistant", chat=chat)
        add_nudges(familiar, stuck, hanging, INTERVAL)
        add_nudges(familiar, gateway, chats, INTERVAL)
        hang_a_model_call(familiar, model)
        wait_for(lambda: any(request.method == "POST" for request in stuck.requests))
        spread = {chat: number * INTERVAL / NUDGES for number, chat in enumerate(chats)}
        label = f"{NUDGES} nudges, while a model call and {HANGING} other nudges hang"
        show(label, lateness(gateway, spread, INTERVAL))


if __name__ == "__main__":
    main()
