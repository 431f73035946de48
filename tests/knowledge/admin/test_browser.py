import re

import pytest
from playwright.sync_api import expect

from tests.knowledge.transfer.samples import lines
from tests.support.browser import log_in
from tests.support.familiar import Familiar

MARKUP = "<img src=x onerror=boom()>"
KNOWLEDGE = lines(
    {"record": "session", "id": "s"},
    {"record": "event", "id": "e", "session": "s", "content": "No satay for me, thanks"},
    {"record": "fact", "id": "nuts", "content": "I am allergic to peanuts"},
    {
        "record": "capture",
        "id": "nuts",
        "content": "I am allergic to peanuts",
        "fact": "nuts",
        "consolidated_at": "2024-01-01",
    },
    {"record": "citation", "capture": "nuts", "event": "e"},
    {"record": "fact", "id": "tea", "content": "I drink green tea"},
    {"record": "event", "id": "said", "session": "s", "content": "By the way, I snore at night"},
    {"record": "fact", "id": "snore", "content": "I snore at night"},
    {
        "record": "capture",
        "id": "snore",
        "content": "I snore at night",
        "fact": "snore",
        "consolidated_at": 1,
    },
    {"record": "citation", "capture": "snore", "event": "said"},
    {"record": "fact", "id": "nine", "content": "Standup is at nine"},
    {"record": "fact", "id": "ten", "content": "Standup is at ten"},
    {"record": "conflict", "older": "nine", "newer": "ten"},
    {"record": "fact", "id": "bakery", "content": f"Ada bakes with {MARKUP}"},
    *({"record": "entity", "id": name, "name": name} for name in ("Ada", MARKUP, "Loner")),
    *({"record": "mention", "fact": "bakery", "entity": name} for name in ("Ada", MARKUP)),
    {"record": "relationship", "source": "Ada", "target": MARKUP, "kind": MARKUP, "fact": "bakery"},
)


@pytest.fixture(scope="module")
def familiar(tmp_path_factory):
    """One server for all. Each test changes only facts that no other looks at."""
    shared = Familiar(tmp_path_factory.mktemp("home"))
    assert shared.json("import-knowledge", "-", input=KNOWLEDGE)["skipped"] == 0
    yield shared.start()
    shared.close()


@pytest.fixture
def home(page, familiar):
    log_in(page, familiar)
    return page


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def current_facts(familiar):
    return [
        fact["content"] for fact in familiar.api.get("/api/knowledge/facts?status=active").json()["results"]
    ]


def test_searching_explains_the_rank_and_leads_to_the_conversation(home):
    follow(home, "Search")
    home.get_by_role("searchbox").fill("peanut allergies")
    home.keyboard.press("Enter")
    expect(home.locator("#results > li").first).to_contain_text(re.compile(r"Words [\d.]+ \(peanut"))
    follow(home, "I am allergic to peanuts")
    follow(home, "Read in the conversation")
    expect(home.locator(".message:target")).to_contain_text("No satay for me")


def test_correcting_a_fact_keeps_the_old_wording(home, familiar):
    follow(home, "Facts")
    follow(home, "I drink green tea")
    follow(home, "Correct")
    home.get_by_label("Fact", exact=True).fill("I drink black tea")
    home.get_by_role("button", name="Save").click()
    expect(home.locator("#timeline li")).to_contain_text(["black", "green"])
    assert [fact for fact in current_facts(familiar) if "drink" in fact] == ["I drink black tea"]


def test_settling_a_conflict_from_the_home_page(home, familiar):
    follow(home, "1 conflict between facts")
    earlier, later = home.locator(".side").first, home.locator(".side").last
    assert earlier.bounding_box()["y"] == later.bounding_box()["y"]
    later.get_by_role("button", name="Keep this one").click()
    expect(home.get_by_text("No conflicts")).to_be_visible()
    assert [fact for fact in current_facts(familiar) if "Standup" in fact] == ["Standup is at ten"]


def test_erasing_names_the_backups_that_still_hold_the_text(home, familiar):
    familiar.run("backup", backup := familiar.home / "before.sqlite3")
    follow(home, "Facts")
    follow(home, "I snore at night")
    follow(home.locator("#content"), "Erase")
    home.get_by_role("button", name="Erase for good").click()
    expect(home.locator("pre")).to_contain_text(str(backup))
    assert "snore at night" not in familiar.run("export-knowledge").stdout


def test_the_graph_can_be_explored_and_shows_markup_as_text(home):
    home.locator("#menu summary", has_text="Knowledge").click()
    follow(home, "Graph")
    expect(home.locator(".node")).to_have_count(3)
    ada = home.get_by_role("button", name="Ada").locator("circle")
    ada.hover()
    start = ada.bounding_box()
    home.mouse.down()
    home.mouse.move(start["x"] - 60, start["y"] + 30)
    home.mouse.up()
    assert ada.bounding_box()["x"] < start["x"] - 50

    ada.click()
    expect(home.locator("#graph aside li")).to_have_text(f"Ada bakes with {MARKUP}")
    expect(home.locator(".node.far")).to_have_text("Loner")
    home.get_by_role("button", name=MARKUP).press("Enter")
    expect(home.locator("#graph aside h2")).to_contain_text(MARKUP)
    expect(home.locator("#graph img")).to_have_count(0)
    follow(home, "Show its neighbours")
    expect(home.locator(".node")).to_have_count(2)


def test_an_import_is_previewed_and_then_done_at_both_widths(page, make_familiar):
    familiar = make_familiar().start()  # its own server, since the conflict would show on the shared one
    log_in(page, familiar)
    for width, taste, before in [(1280, "love", None), (390, "hate", "I love sushi")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(f"{familiar.url}/admin/knowledge/consolidation/transfer/")
        text = f"- [{2020 + bool(before)}-01-01] I {taste} sushi\n- ~~{MARKUP}~~"
        page.get_by_label("File").set_input_files({"name": "a.md", "mimeType": "", "buffer": text.encode()})
        page.get_by_role("button", name="Preview").click()
        rival = f" in conflict with {before}" if before else ""
        expect(page.locator("#report li")).to_have_text(f"I {taste} sushi{rival}")
        assert f"I {taste} sushi" not in current_facts(familiar)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role("button", name="Go ahead and import").click()
        expect(page.get_by_role("heading", name="Added from the file")).to_be_visible()
        assert [fact for fact in current_facts(familiar) if "sushi" in fact] == [
            *filter(None, [before]),
            f"I {taste} sushi",
        ]
