"""Every page of the admin, on a laptop and on a phone."""

import html
import re
from urllib.parse import urljoin, urlsplit

import pytest
from django.contrib.staticfiles import finders

from config.accounts.grants import Scope
from config.accounts.tokens import create_token
from nudges.models import Backend, Channel, Nudge
from nudges.services import save_nudge
from tests.knowledge.admin.stock import make_fact, stock_everything
from tests.support.browser import open_page

STOCK_WORDING = re.compile(
    r"Select .* to (?:change|view)|Action:|-{9}|Save and (?:add|continue)|Are you sure"
    r"|Show counts|Django Q| object \(\d"
)
TOO_WIDE = "[...document.querySelectorAll('html, .results')].some((box) => box.scrollWidth > box.clientWidth)"
SMALL_BUTTONS = """[...document
    .querySelectorAll("button, select, .btn, [type=submit], summary, #result_list th > a")]
    .filter((one) => one.checkVisibility() && one.getBoundingClientRect().height < 43.5)
    .map((one) => one.outerHTML.slice(0, 80))"""


@pytest.fixture
def pages(admin_client, hook):
    """One page of each kind that links lead to, by its path."""
    stock_everything("keeps bees")
    for _ in range(2):
        call = {"tool_name": "Bash", "tool_input": {"command": "make build"}, "cwd": "/code/shop"}
        hook("PostToolUseFailure", error="Exit code 1\nerror: no such target", **call)
    backend = Backend.objects.create(name="Gateway", url="http://127.0.0.1:9")
    save_nudge(nudge=Nudge(name="Check in", message="Hello", backend=backend))
    Channel.objects.create(name="Phone", kind="endpoint", address="http://127.0.0.1:9")
    create_token(name="Laptop", scopes=list(Scope))

    waiting, kinds, found = ["/admin/"], set(), {}
    while waiting:
        path = waiting.pop()
        if (kind := re.sub(r"\d+", "", path)) in kinds or not path.startswith("/admin/"):
            continue
        kinds.add(kind)
        response = admin_client.get(path, follow=True)
        if "html" in response["Content-Type"]:
            found[path] = response.text
            links = re.findall(r'<a [^>]*href="([^"#]+)', response.text)
            waiting += [urlsplit(urljoin(path, html.unescape(link))).path for link in links]
    assert len(found) > 40
    return found


@pytest.mark.long
def test_no_page_has_djangos_wording(pages):
    assert {path: found[0] for path, text in pages.items() if (found := STOCK_WORDING.search(text))} == {}


@pytest.mark.browser
def test_every_page_fits_and_its_buttons_can_be_tapped(pages, admin_client):
    script_words = admin_client.get("/admin/jsi18n/").text

    def serve(route):
        path = urlsplit(route.request.url).path
        if path.startswith("/static/"):
            route.fulfill(path=finders.find(path.removeprefix("/static/")))
        elif path == "/admin/jsi18n/":
            route.fulfill(body=script_words, content_type="text/javascript")
        elif path in pages:  # what a page's script asks for stays unanswered
            route.fulfill(body=pages[path], content_type="text/html; charset=utf-8")

    faults = []
    with open_page(timezone_id="UTC") as page:
        page.route("**/*", serve)
        for path in pages:
            page.set_viewport_size({"width": 1280, "height": 680})
            page.goto(f"http://localhost{path}")
            last = page.locator("#menu details").last.bounding_box()
            if page.evaluate(TOO_WIDE) or last["y"] + last["height"] > 680:
                faults.append((path, "does not fit a laptop"))
            page.set_viewport_size({"width": 390, "height": 844})
            if page.evaluate(TOO_WIDE):
                faults.append((path, "does not fit a phone"))
            faults += [(path, button) for button in page.evaluate(SMALL_BUTTONS)]
    assert not faults, "\n".join(map(str, faults))


RAW = re.compile(
    r"[0-9a-f]{8}-[0-9a-f]{4}-|\b(?:commands|intelligence|recall|retention|search)\.[a-z]"
    r"|(?<!=)\bheuristic\b|\b\w+ tasks\b|View token|Delete selected|Letters, digits|\d\+00:00"
)


def test_no_page_shows_an_id_a_key_or_a_tables_name(pages):
    shown = {path: re.sub(r"<[^>]*>", " ", text) for path, text in pages.items()}
    assert {path: found[0] for path, text in shown.items() if (found := RAW.search(text))} == {}


def test_djangos_own_pages_cannot_be_reached_by_their_address(admin_client):
    backend = Backend.objects.create(name="Gateway", url="http://127.0.0.1:9")
    for path in (f"{backend.pk}/history/", f"{backend.pk + 1}/change/", f"{backend.pk + 1}/delete/"):
        response = admin_client.get(f"/admin/nudges/backend/{path}")
        assert response.status_code == 404 and "Nothing is here" in response.text
    assert admin_client.get("/admin/django_q/").url == "/admin/"


def test_a_count_of_one_is_singular_on_the_home_page(admin_client):
    make_fact("I keep bees")
    assert "<strong>1</strong>fact<" in admin_client.get("/admin/").text
