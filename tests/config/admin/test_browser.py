import json

from playwright.sync_api import expect

from tests.support.browser import log_in


def test_a_link_logs_in_once(familiar, page):
    page.goto(familiar.start().url)
    expect(page.get_by_text("familiar open", exact=True)).to_be_visible()
    link = familiar.run("open", "--print").stdout.strip()
    page.goto(link)
    expect(page.get_by_text("Connect an assistant")).to_be_visible()
    page.get_by_role("button", name="Log out").click()
    page.wait_for_load_state()
    page.goto(link)
    expect(page.get_by_text("That link is used or expired")).to_be_visible()


def test_a_setting_is_changed_on_a_phone(familiar, page):
    page.set_viewport_size({"width": 375, "height": 700})
    log_in(page, familiar.start())
    before = json.loads((familiar.data / "config.json").read_text())
    page.get_by_role("button", name="Menu").click()
    page.locator("#menu").get_by_role("link", name="Settings").click()
    page.get_by_label("Daily backups to keep").fill("3")
    page.get_by_label("Language", exact=True).select_option("zh-hans")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="设置", exact=True)).to_be_visible()
    after = json.loads((familiar.data / "config.json").read_text())
    assert after == before | {"language": "zh-hans", "backups": {"keep": 3}}


def test_the_first_page_is_already_in_the_browsers_zone(familiar, page):
    abroad = page.context.browser.new_page(timezone_id="Asia/Shanghai")
    log_in(abroad, familiar.start())
    expect(abroad.locator("body")).to_have_attribute("data-admin-utc-offset", "28800")
