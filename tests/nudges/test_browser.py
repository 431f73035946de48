import json

import pytest
from playwright.sync_api import expect

from tests.nudges.conftest import post
from tests.support.browser import log_in, open_page
from tests.support.tools import wait_for


@pytest.mark.browser
def test_making_a_nudge(familiar, gateway):
    gateway.say(ago=600, chat="travel"), gateway.say(chat="work")
    familiar.start()
    with open_page(timezone_id="Asia/Shanghai") as page:
        log_in(page, familiar)
        page.goto(f"{familiar.url}/admin/nudges/nudge/add/")
        with page.expect_popup() as popup:
            page.click("#add_id_backend")
        popup.value.fill("#id_name", "My chat")
        popup.value.fill("#id_url", gateway.url)
        popup.value.click("[name=_save]", no_wait_after=True)

        page.fill("#id_name", "Evening")
        page.select_option("#conversations", "travel")
        page.fill("#id_message", "<b>Quiet</b> for ")
        page.get_by_role("button", name="{{silence}}").click()
        page.get_by_role("button", name="Preview the message").click()
        expect(page.locator("#preview-message")).to_contain_text("[nudge] <b>Quiet</b> for 1")
        page.click("[name=_save]")
        page.locator("#result_list").get_by_role("link", name="Evening").click()
        expect(page.locator("#status")).to_contain_text("(Asia/Shanghai)")
        expect(page.locator("#conversations option[value=travel]")).to_have_count(1)
        page.get_by_role("button", name="8 hours").click()
        expect(page.get_by_role("button", name="End the snooze")).to_be_visible()
        page.get_by_role("button", name="Send now").click()
        assert wait_for(lambda: gateway.nudges)[0][1] == "travel"

    [nudge] = familiar.api.get("/api/nudges").json()["results"]
    manners = [nudge[name] for name in ("time_zone", "quiet_start", "quiet_end", "max_unanswered")]
    assert manners == ["Asia/Shanghai", "22:00:00", "08:00:00", 3]


# Chromium's own subscriptions need Google's servers, so the page is handed one for the loopback service.
SUBSCRIBE = """subscription => {
  PushManager.prototype.subscribe = async (options) => {
    window.serverKey = options.applicationServerKey;
    return { toJSON: () => subscription };
  };
}"""
NOTIFICATIONS = """async () => {
  const [registration] = await navigator.serviceWorker.getRegistrations();
  return (await registration.getNotifications()).map((shown) => [shown.title, shown.body, shown.data.url]);
}"""


def test_a_device_subscribes_and_its_worker_turns_a_push_into_a_notification(familiar, page, gateway, push):
    familiar.start()
    page.context.grant_permissions(["notifications"], origin=familiar.url)
    devtools, workers = page.context.new_cdp_session(page), []
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda news: workers.extend(news["registrations"]))
    devtools.send("ServiceWorker.enable")
    log_in(page, familiar)
    page.goto(f"{familiar.url}/admin/nudges/channel/subscribe/")
    assert devtools.send("Page.getAppManifest")["errors"] == []
    page.evaluate(SUBSCRIBE, {"endpoint": f"{push.url}/device", "keys": push.keys})
    page.get_by_role("button", name="Turn on notifications").click()
    page.get_by_role("button", name="Send a test notification").click()
    expect(page.locator("#state")).to_have_text("A test is on its way.")
    assert push.requests[0].headers["Authorization"].endswith(f"k={page.evaluate('serverKey')}")

    gateway.say(ago=9000)
    gateway.reply = "面试怎么样？😀"
    post(
        familiar,
        "",
        name="n",
        backend=post(familiar, "/backends", name="c", url=gateway.url)["id"],
        message="Hi",
    )
    wait_for(lambda: len(push.requests) == 2)
    message = {"origin": familiar.url, "registrationId": workers[0]["registrationId"]}

    def push_and_look():
        # Repeated until the worker has had its turn. The tag keeps it one notification.
        devtools.send("ServiceWorker.deliverPushMessage", message | {"data": json.dumps(push.pushed[1])})
        page.wait_for_timeout(500)
        return page.evaluate(NOTIFICATIONS)

    assert wait_for(push_and_look) == [["Chat", gateway.reply, "/"]]

    push.routes["/device"] = lambda request: request.reply(status=410)
    page.get_by_role("button", name="Send a test notification").click()
    expect(page.locator("#state")).to_contain_text("expired")
    page.get_by_role("button", name="Turn on notifications").click()
    expect(page.locator("#state")).to_have_text("This device gets notifications.")

    page.get_by_role("button", name="Turn off").click()
    expect(page.locator("#state")).to_contain_text("no notifications")
    assert familiar.api.get("/api/nudges/channels").json()["count"] == 0
