"""The Erase and Secrets pages of a running server, in a real browser."""

import pytest

from tests.support.browser import log_in
from tests.support.secrets import invent
from tests.support.tools import wait_for


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def unnamed_files_holding(word, familiar, page):
    """The data folder's files that hold the word, other than those which the page names."""
    named = page.inner_text("#content")
    files = [path for path in familiar.data.rglob("*") if path.is_file() and str(path) not in named]
    return [path for path in files if word.encode() in path.read_bytes().lower()]


def test_a_fact_erased_with_the_defaults_takes_its_reply_and_nothing_else(familiar, page):
    familiar.configure(backups={"keep": 0})  # an erase waits for a backup that is under way
    familiar.start()
    log_in(page, familiar)
    (familiar.data / "backups").mkdir(exist_ok=True)
    others = ["I like teaching kids to code", "Ada was diagnosed with hay fever"]
    for content in others:
        familiar.tool("capture_fact", content=content)
    for width, illness, restated in (
        (1280, "quetzalitis", "featherpox"),
        (390, "zebulonosis", "stripefever"),
    ):
        page.set_viewport_size({"width": width, "height": 800})
        said, conversation = f"I was diagnosed with {illness} by Dr. Yilmaz", f"talk-{width}"
        turn = {"session_id": conversation, "cwd": str(familiar.data.parent)}
        familiar.hook(turn | {"hook_event_name": "UserPromptSubmit", "prompt": f"{said}."})
        familiar.tool("capture_fact", content=said, session_id=conversation)
        familiar.hook(turn | {"hook_event_name": "Stop", "last_assistant_message": f"Sorry: {restated}."})
        familiar.tool("consolidate")
        wait_for(lambda restated=restated: familiar.tool("search_events", query=restated)["results"])
        familiar.run("backup", str(backup := familiar.data / "backups" / f"{width}.sqlite3"))

        page.goto(f"{familiar.url}/admin/knowledge/fact/")
        page.get_by_role("link", name=said).first.click()
        page.locator("#content").get_by_role("link", name="Erase").first.click()
        assert restated in page.inner_text("#places") and fits(page)
        page.get_by_role("button", name="Erase for good").click()
        assert str(backup) in page.inner_text("#content") and fits(page)
        for word in (illness, restated, "yilmaz"):
            assert unnamed_files_holding(word, familiar, page) == []
        assert sorted(row[0] for row in familiar.sql("SELECT content FROM knowledge_fact")) == sorted(others)
        backup.unlink()


@pytest.mark.both_engines
def test_erasing_and_redacting_at_both_widths(familiar, page):
    familiar.configure(backups={"keep": 0})  # an erase waits for a backup that is under way
    familiar.start()
    log_in(page, familiar)
    for width, illness in ((1280, "quetzalitis"), (390, "zebulonosis")):
        page.set_viewport_size({"width": width, "height": 800})
        said = f"was diagnosed with {illness}"
        familiar.tool("capture_fact", content=f"Zed {said} <b>last spring</b>")
        familiar.tool("capture_fact", content=f"The {illness} diagnosis calls for a yearly scan")
        familiar.tool("consolidate")
        familiar.tool(
            "log_event", event_type="message", role="assistant", content=f"So Zed {said}. {'x' * 200}"
        )
        wait_for(lambda said=said: familiar.tool("search_events", query=said)["results"])

        page.goto(f"{familiar.url}/admin/erase/")
        page.get_by_label("Words").fill(said)
        page.get_by_role("button", name="Show what would go").click()
        assert f"Zed {said} <b>last spring</b>" in page.inner_text("#places") and illness not in page.url
        page.locator("#paraphrases").get_by_label("yearly scan").check()
        assert fits(page)
        page.get_by_role("button", name="Show what goes with them").click()
        assert "yearly scan" in page.inner_text("#places")
        page.get_by_role("button", name="Erase for good").click()
        assert "It is gone" in page.inner_text("#content") and fits(page)
        assert unnamed_files_holding(illness, familiar, page) == []

    secret = invent("mixed", 0)
    familiar.sql(f"UPDATE knowledge_event SET content = 'here is my API key: {secret}'")
    familiar.sql("DELETE FROM config_secretcheck")
    familiar.run("erase", "--secrets", "--dry-run")
    page.goto(f"{familiar.url}/admin/secrets/")
    assert "here is my API key: [REDACTED]" in page.inner_text("#places") and fits(page)
    page.get_by_role("button", name="Redact them all").click()
    assert "The secrets are gone" in page.inner_text("#content")
    assert secret not in str(familiar.sql("SELECT content FROM knowledge_event"))
