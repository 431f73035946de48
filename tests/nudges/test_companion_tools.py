"""The companion's tools and reminders on a real server, with a real MCP server."""

import shlex

import pytest
from playwright.sync_api import expect

from nudges.replies import read_reply
from tests.nudges.conftest import SET_UP, history, kill_and_lapse, post
from tests.nudges.test_companion import PHONE, SOON
from tests.support.browser import log_in, open_page
from tests.support.chat import calls
from tests.support.tools import wait_for

READ_TODOS = [calls(("list_todos", {})), lambda asked: f"**Due:** {asked['messages'][-1]['content'][-30:]}"]
ADD = ("add_todo", {"title": "Buy milk"})
TEA = ("remind_me", {"text": "Tea", "in_minutes": 0.1})


def restart(familiar):
    """Kill the server, and start it again at the same address."""
    port = familiar.url.rpartition(":")[2]
    kill_and_lapse(familiar)
    familiar.start("--port", port)


@pytest.mark.browser
def test_tools_and_a_reminder_on_the_phone(familiar, model, push, todos):
    post(familiar.start(), "/channels", name="phone", kind="endpoint", address=push.url)
    with open_page(**PHONE) as page:
        log_in(page, familiar)
        page.goto(familiar.url + SET_UP)
        page.fill("#id_url", model.url)
        page.fill("#id_model", "small")
        page.get_by_role("button", name="Try it and save").click()
        page.get_by_text("Connect a tool server").click()
        page.fill("#server_name", "To-dos")
        page.fill("#server_place", shlex.join(todos.command))
        page.get_by_role("button", name="Connect", exact=True).click(timeout=60_000)
        page.get_by_label("list_todos").check()
        page.get_by_role("button", name="Save the ticks").click()
        page.get_by_role("button", name="Show a QR code").click()
        link = page.inner_text("#link")
        page.context.clear_cookies()
        page.goto(link)
        page.click(".chat")

        model.script = [calls(ADD), "Left out."]
        page.get_by_label("Message").fill("Add milk")
        page.get_by_role("button", name="Send").dblclick(delay=40)
        expect(page.locator(".waiting .ask")).to_contain_text("Buy milk")
        page.get_by_role("button", name="Refuse").click()
        expect(page.locator(".done .theirs")).to_have_text(["Left out."])
        page.locator(".call summary").click()
        expect(page.locator(".call dd")).to_be_visible()
        assert todos.calls == []

        page.get_by_label("All conversations").click()
        model.script = list(READ_TODOS)
        familiar.api.patch("/api/nudges/1", json=SOON).raise_for_status()
        page.locator(".chat.unread").click(timeout=90_000)
        expect(page.locator(".call").last).to_contain_text("To-dos · list_todos")
        assert wait_for(lambda: push.pushed)[0]["body"] == "Due: Renew the passport (due today)"
        familiar.api.patch("/api/nudges/1", json={"enabled": False})

        model.script = [calls(TEA), "I will."]
        page.get_by_label("Message").fill("Remind me of tea")
        page.get_by_role("button", name="Send").click()
        expect(page.locator(".done .theirs").last).to_have_text("I will.")
        restart(familiar)
        expect(page.locator(".theirs", has_text="Tea")).to_have_count(1)
        wait_for(lambda: len(push.requests) > 1)
    assert [attempt["outcome"] for attempt in history(familiar)] == ["replied", "replied"]
    assert (len(push.requests), todos.calls, "Traceback" in familiar.log()) == (2, [["list_todos"]], False)


class Chat:
    def __init__(self, familiar, model, todos, *allowed):
        self.familiar = familiar.start()
        self.backend = post(familiar, "/backends", name="own", kind="chat", url=model.url, model="m")["id"]
        server = {"name": "todo", "backend": self.backend, "command": todos.command}
        post(familiar, "/tool-servers", allowed_tools=allowed, **server)
        self.id = familiar.api.post("/api/chat/conversations", json={"backend": self.backend}).json()["id"]
        self.url = f"/api/chat/conversations/{self.id}"

    def send(self, message):
        body = {"conversation_id": self.id, "message": message}
        return self.familiar.api.stream("POST", "/api/chat/gateway/send", json=body)

    def say(self, message):
        with self.send(message) as reply:
            return read_reply(reply.iter_bytes())

    @property
    def messages(self):
        return self.familiar.api.get(self.url).json()["messages"]


@pytest.mark.both_engines
def test_tools_and_a_reminder_by_the_api(familiar, model, push, todos):
    chat = Chat(familiar, model, todos, "list_todos")
    post(familiar, "/channels", name="phone", kind="endpoint", address=push.url)
    model.script = [calls(TEA, ADD, ("add_todo", {"title": "Sell the car"}))]
    chat.say("Add milk, and remind me of tea")
    restart(familiar)
    assert wait_for(lambda: push.pushed)[0]["body"].endswith(": Tea")

    for call, allow in zip(chat.messages[0]["calls"][1:], (True, False), strict=True):
        answer = familiar.api.post(f"{chat.url}/calls/{call['id']}", json={"allow": allow})
    assert (read_reply([answer.content]), todos.calls) == (model.reply, [["add_todo", "Buy milk"]])

    model.script = list(READ_TODOS)
    post(familiar, "", name="n", backend=chat.backend, message="Look at my to-dos", **SOON)
    wait_for(lambda: len(push.requests) > 1, 120)
    assert [pushed["body"] for pushed in push.pushed[1:]] == ["Due: Renew the passport (due today)"]
    wait_for(lambda: not todos.processes)


@pytest.mark.both_engines
def test_a_kill_in_the_middle_of_a_call_keeps_the_message_repeats_nothing_and_leaves_no_process(
    familiar, model, todos
):
    chat = Chat(familiar, model, todos, "misbehave")
    model.script = [calls(("misbehave", {"how": "hang"}))] * 2
    with chat.send("Do the slow thing"):
        wait_for(lambda: todos.calls)
        assert len(todos.processes) == 2
        familiar.kill()
    wait_for(lambda: not todos.processes)

    familiar.start()
    [asked] = wait_for(lambda: "error" in chat.messages[0] and chat.messages)
    assert (asked["content"], asked["calls"][0]["state"]) == ("Do the slow thing", "unknown")
    assert chat.say("Do the slow thing") == model.reply
    assert todos.calls == [["misbehave", "hang"]] and "may have had its effect" in model.results[0]
