"""Chromium, through Playwright."""

from contextlib import contextmanager

from tests.support.tools import chromium_binary

OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "--disable-quic"]


@contextmanager
def open_page(**context_options):
    """A page in a fresh browser. An uncaught script error in it fails the test."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # which only ends a test that is failing anyway
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_binary(), args=OFFLINE)
        page = browser.new_context(**context_options).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
        assert not errors


def log_in(page, familiar):
    page.goto(familiar.run("open", "--print").stdout.strip())
