"""The companion's whole loop, on a real server."""

import json

import pytest
from playwright.sync_api import expect

from nudges.replies import read_reply
from tests.nudges.conftest import KEY, TOKEN, history, kill_and_lapse, post
from tests.nudges.test_browser import SUBSCRIBE
from tests.support import postgres
from tests.support.browser import log_in, open_page
from tests.support.tools import wait_for

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
SOON = {
    "interval_min": 0.03,
    "interval_max": 0.03,
    "max_unanswered": 1,
    "quiet_start": None,
    "quiet_end": None,
}


def nudge_status(familiar):
    return familiar.api.get("/api/nudges").json()["results"][-1]["status"]


@pytest.mark.browser
def test_from_nothing_to_answering_a_push_on_the_phone(familiar, model, push):
    familiar.start()
    with open_page(**PHONE) as page:
        log_in(page, familiar)
        page.goto(f"{familiar.url}/admin/nudges/nudge/companion/")
        for name, value in {"url": f"{model.url}/v1", "token": KEY, "model": "small"}.items():
            page.fill(f"#id_{name}", value)
        page.get_by_role("button", name="Try it and save").click()
        page.get_by_role("button", name="Show a QR code").click()
        link = page.inner_text("#link")
        page.context.clear_cookies()
        page.context.grant_permissions(["notifications"], origin=familiar.url)

        page.goto(link)
        page.evaluate(SUBSCRIBE, {"endpoint": f"{push.url}/device", "keys": push.keys})
        page.click("#invite")
        page.click("#turn-on")
        expect(page.locator("#state")).to_have_text("This device gets notifications.")
        assert page.context.new_cdp_session(page).send("Page.getAppManifest")["errors"] == []
        page.keyboard.press("Escape")

        box, replies = page.get_by_label("Message"), page.locator(".done .theirs")
        page.click(".chat")
        box.fill("My sister Wendeline lives in Porto.")
        box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
        expect(page.locator(".mine")).to_have_count(0)
        model.reply = "**Noted**, with thanks"
        model.flowing.clear()
        box.press("Enter")
        expect(page.locator(".writing strong")).to_have_text("Noted")
        page.reload()  # a closed tab ends nothing
        page.get_by_role("button", name="Stop").click()
        expect(page.locator(".stopped")).to_contain_text("Noted")
        model.flowing.set()
        page.get_by_role("button", name="Try again").click()
        expect(replies).to_have_text(["Noted, with thanks"])

        page.get_by_label("All conversations").click()
        page.get_by_role("button", name="New conversation").click()
        wait_for(lambda: familiar.sql("SELECT 1 FROM knowledge_fact"))
        page.context.set_offline(True)
        box.fill("Hello")
        box.press("Enter")
        expect(page.locator("#problem")).to_contain_text("cannot be reached")
        expect(box).to_have_value("Hello")
        page.context.set_offline(False)
        box.press("Enter")
        expect(replies).to_have_count(1)
        assert "Wendeline" in model.prompts[-1][0]["content"]

        model.reply, conversation = "How is Porto?", page.url
        familiar.api.patch("/api/nudges/1", json=SOON).raise_for_status()
        expect(replies.last).to_have_text("How is Porto?")
        expect(page.locator(".mine")).to_have_text(["Hello"])
        [pushed] = wait_for(lambda: push.pushed)
        assert (pushed["body"], familiar.url + pushed["url"]) == ("How is Porto?", conversation)

        familiar.api.patch("/api/nudges/1", json={"interval_min": 60, "interval_max": 60})
        wait_for(lambda: nudge_status(familiar)["reason"] == "capped")
        page.goto(familiar.url + pushed["url"])
        box.fill("Sunny")
        page.get_by_role("button", name="Send").click()
        wait_for(lambda: nudge_status(familiar)["reason"] == "waiting")
        assert (nudge_status(familiar)["unanswered"], len(push.requests)) == (0, 1)

        page.get_by_label("Delete this conversation").click()
        page.click("#delete")
        expect(page.locator(".chat")).to_have_count(1)
    assert KEY not in familiar.log() and "Traceback" not in familiar.log()


@pytest.mark.both_engines
def test_the_loop_by_the_api_through_a_gateway_backend_and_a_kill(familiar, model, push):
    familiar.start()
    post(familiar, "/channels", name="phone", kind="endpoint", address=push.url)
    own = post(familiar, "/backends", name="own", kind="chat", url=model.url, model="m", token=TOKEN)["id"]
    chat = familiar.api.post("/api/chat/conversations", json={"backend": own}).json()["id"]

    def send(message):
        body = {"conversation_id": chat, "message": message}
        return familiar.api.stream("POST", "/api/chat/gateway/send", json=body)

    def said():
        return [m["content"] for m in familiar.api.get(f"/api/chat/conversations/{chat}").json()["messages"]]

    model.flowing.clear()
    with send("Hello") as reply:
        next(line for line in reply.iter_lines() if "text_delta" in line)
    model.flowing.set()  # the client has left
    wait_for(lambda: said() == ["Hello", model.reply])

    model.reply = "Still there?"
    gateway = post(familiar, "/backends", name="gw", url=f"{familiar.url}/api/chat/", token=familiar.token)
    nudge = f"/api/nudges/{post(familiar, '', name='n', backend=gateway['id'], message='Hi', **SOON)['id']}"
    assert wait_for(lambda: push.pushed) == [
        {"title": "Familiar", "body": "Still there?", "url": f"{familiar.url}/chat/{chat}"}
    ]
    familiar.api.patch(nudge, json={"backend": own})

    model.flowing.clear()
    with send("Yes, I am") as reply:
        lines = reply.iter_lines()
        next(line for line in lines if "text_delta" in line)
        familiar.api.patch(nudge, json={"enabled": False})
        familiar.kill()
    model.flowing.set()
    familiar.start()
    wait_for(
        lambda: (
            "stopped in the middle" in json.dumps(familiar.api.get(f"/api/chat/conversations/{chat}").json())
        )
    )
    assert said()[-1] == "Yes, I am"
    with send("Yes, I am") as reply:
        assert read_reply(reply.iter_bytes()) == model.reply
    assert said().count("Yes, I am") == 1

    model.flowing.clear()
    asked = len(model.requests)
    familiar.api.patch(nudge, json={"enabled": True})
    wait_for(lambda: len(model.requests) > asked)
    kill_and_lapse(familiar)
    model.flowing.set()
    familiar.start()
    wait_for(lambda: nudge_status(familiar)["reason"] == "capped")
    assert [attempt["outcome"] for attempt in history(familiar) if attempt["outcome"] != "not_sent"] == [
        "replied",
        "failed",
    ]
    assert len(push.requests) == 1


@pytest.mark.postgres
def test_a_backup_and_a_move_to_postgres_carry_the_conversations(familiar, model):
    familiar.env.pop("FAMILIAR_DATABASE_URL", None)
    own = post(familiar.start(), "/backends", name="own", kind="chat", url=model.url, model="m")["id"]
    chat = familiar.api.post("/api/chat/conversations", json={"backend": own}).json()["id"]
    familiar.api.post("/api/chat/gateway/send", json={"conversation_id": chat, "message": "你好"})
    familiar.stop()
    phones = "('kept', 'a', '2026-01-01', true), ('lost', 'b', '2026-01-01', true)"
    familiar.sql(f"INSERT INTO nudges_phone (name, digest, created_at, joined) VALUES {phones}")
    familiar.run("backup", familiar.home / "copy")
    familiar.sql("DELETE FROM nudges_phone WHERE name = 'lost'")
    familiar.sql("DELETE FROM nudges_turn")
    familiar.run("restore", familiar.home / "copy")
    assert familiar.sql("SELECT name FROM nudges_phone") == [("kept",)]
    familiar.run("move-to-postgres", url := postgres.create_database(migrated=False))
    familiar.env["FAMILIAR_DATABASE_URL"] = url
    assert familiar.sql("SELECT conversation_id, message, reply FROM nudges_turn") == [
        (chat, "你好", model.reply)
    ]
