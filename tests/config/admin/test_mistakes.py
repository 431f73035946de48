"""The admin under the slips that people make, in a real browser, on a desktop and on a phone."""

from playwright.sync_api import expect

from tests.support.browser import log_in

STOCK = """
from knowledge.memory.facts import add_fact
from knowledge.models import Conflict, Entity
from nudges.models import Channel

for project in ("", "shop"):
    texts = ("Anna keeps bees.", "Hives need paint.")
    older, newer = (add_fact(content=text, project=project) for text in texts)
    Conflict.objects.create(older=older, newer=newer)
add_fact(content="The office plants are watered on Fridays by whoever comes in first.")
Entity.objects.get_or_create(key="anna", defaults={"name": "Anna"})
refusal = "The push service refused the message, as its topic has been deleted or renamed (HTTP 404)."
Channel.objects.create(name="The phone in the kitchen", address="json://127.0.0.1:9", last_error=refusal)
"""
OFF_SCREEN = """cells => cells.filter(cell => {
    const box = cell.getBoundingClientRect();
    return box.right > innerWidth || cell.scrollWidth > cell.clientWidth + 1;
}).map(cell => cell.innerText)"""


def stock(familiar):
    project = familiar.home / "a-project-with-quite-a-long-name"
    (project / ".git").mkdir(parents=True)
    familiar.start().run("shell", "-c", STOCK)
    failure = {"hook_event_name": "PostToolUseFailure", "error": "Exit code 127\nsh: 1: jest: not found"}
    success = {"hook_event_name": "PostToolUse", "tool_response": {}}
    for command, event in [("npx jest --runInBand src/billing", failure), ("npm test", success)] * 6:
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(project)}
        familiar.api.post("/api/hooks/claude-code", json=event | call)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_in_viewport()


def make_a_token(page, admin, familiar, name):
    page.goto(f"{admin}/config/token/add/")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Read whole conversations").check()
    expect(page.locator("#stays-open")).to_be_hidden()
    page.get_by_label("Work").check()
    page.get_by_label("shop").check()
    expect(page.locator("#stays-open")).to_be_visible()
    sent = []
    page.on("request", lambda request: sent.append(request.method))
    # A person's second click comes after the first request has left, and before its answer.
    page.route("**/token/add/", lambda route: (page.wait_for_timeout(500), route.continue_()))
    page.get_by_role("button", name="Make the token").evaluate(
        "b => { b.click(); setTimeout(() => b.click(), 100) }"
    )
    headers = {"Authorization": f"Bearer {page.locator('#secret').inner_text()}"}
    page.unroute_all()
    assert sent.count("POST") == 1
    assert familiar.api.get("/api/knowledge/facts", headers=headers).status_code == 200


def change_settings(page, admin, provider):
    page.goto(f"{admin}/settings/#id_commands.promotion_count")
    count, folders = page.locator("[name='commands.promotion_count']"), page.get_by_label("Ignored folders")
    count.fill(str(10**20))
    folders.fill("third")
    press(page, "Save")
    for text in ("Nothing was saved", "less than or equal to 1000000", "Give its whole path"):
        sees(page, text)

    page.goto(f"{admin}/settings/")
    folders.fill(f"~/{provider}")
    page.get_by_label("Provider", exact=True).select_option(provider)
    for button in ("Pause recording", "Resume recording"):
        press(page, button)
        sees(page, "They are not saved yet")
        expect(folders).to_have_value(f"~/{provider}")
    press(page, "Save")
    sees(page, "has no effect while the environment sets FAMILIAR_PROVIDER")
    expect(page.get_by_text("already in force")).to_have_count(0)
    expect(page.locator("#unsaved")).to_be_hidden()


def mute_with_unsaved_edits(page, admin):
    page.goto(f"{admin}/cmdmemory/lesson/")
    page.locator("#result_list tbody a").first.click()
    page.locator("#id_advice").fill("Install first.")
    for button in ("Mute", "Unmute"):
        press(page, button)
        expect(page.locator("#id_advice")).to_have_value("Install first.")


def settle_in_two_tabs(page, admin):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto(f"{admin}/knowledge/conflict/")
    press(other, "Keep this one")
    sees(other, "Settled.")
    other.close()
    press(page, "Both are true")
    sees(page, "your choice changed nothing. The earlier fact was kept.")


def search_retract_and_undo(page, admin, familiar):
    page.goto(f"{admin}/knowledge/fact/search/?q=which+trains+run+to+the+airport+on+Fridays")
    expect(page.locator("#results li", has_text="office plants")).to_contain_text("Weak match")
    page.goto(f"{admin}/knowledge/fact/search/?q=office+plants+watered")
    expect(page.locator("#results li").first).not_to_contain_text("Weak match")
    page.get_by_role("link", name="office plants").click()
    page.get_by_role("link", name="Retract").click()
    press(page, "Retract")
    assert familiar.tool("search_knowledge", query="plants")["results"] == []
    press(page, "Undo the retraction")
    assert len(familiar.tool("search_knowledge", query="plants")["results"]) == 1


def mistype_an_alias(page, admin, familiar):
    page.goto(f"{admin}/knowledge/entity/")
    page.get_by_role("link", name="Anna", exact=True).click()
    page.get_by_label("Another name").fill("Zanni")
    press(page, "Add")
    assert familiar.tool("get_entity", name="Zanni")["found"]
    press(page, "Remove")
    assert not familiar.tool("get_entity", name="Zanni")["found"]


def follow_a_dead_link(page, admin):
    assert page.goto(f"{admin}/knowledge/fact/999/change/").status == 404
    page.locator("#content").get_by_role("link", name="Facts").click()
    expect(page).to_have_url(f"{admin}/knowledge/fact/")


def read_the_lists(page, admin):
    for path in ("cmdmemory/lesson", "cmdmemory/rule", "config/token", "nudges/channel"):
        page.goto(f"{admin}/{path}/")
        cells = page.locator("#result_list tbody tr > *")
        assert cells.count() and cells.evaluate_all(OFF_SCREEN) == [], path
    sees(page, "its topic has been deleted")


def test_no_slip_loses_anything_or_misleads(familiar, page):
    stock(familiar)
    log_in(page, familiar)
    admin = f"{familiar.url}/admin"
    for width, provider in ((1280, "api"), (390, "heuristic")):
        page.set_viewport_size({"width": width, "height": 800})
        make_a_token(page, admin, familiar, f"A laptop of {width} pixels")
        change_settings(page, admin, provider)
        mute_with_unsaved_edits(page, admin)
        settle_in_two_tabs(page, admin)
        search_retract_and_undo(page, admin, familiar)
        mistype_an_alias(page, admin, familiar)
        follow_a_dead_link(page, admin)
        read_the_lists(page, admin)
