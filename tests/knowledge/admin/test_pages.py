"""What holds on every Knowledge page."""

import html
import re
from urllib.parse import urljoin

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from knowledge.models import Fact, Session
from knowledge.transfer.exporter import export_json_lines
from tests.knowledge.admin.stock import stock_everything

ATTACK = '"><script>x()</script>'
ROOT = "/admin/knowledge/"
LISTS = [
    "fact/",
    "fact/?show=all",
    "capture/",
    "conflict/",
    "entity/",
    "session/",
    "consolidation/",
    "modelcall/",
]
SEARCHES = ["fact/?q=bees", "fact/search/?q=bees", "fact/search/?q=script&in=messages", "entity/graph/"]
COMBINED = re.compile(r"&|o(?:=|%3D)-?\d+\.")


def crawl(client):
    """Every Knowledge page that links lead to, with one level of filters and one column to sort by."""
    waiting, pages = ["/admin/", *(ROOT + path for path in LISTS + SEARCHES)], {}
    while waiting:
        if (url := waiting.pop()) not in pages:
            response = client.get(url)
            assert response.status_code == 200, url
            pages[url] = "" if response.streaming else response.content.decode()
            links = (urljoin(url, html.unescape(link)) for link in re.findall(r'href="([^"#]+)', pages[url]))
            waiting += [link for link in links if link.startswith(ROOT) and not COMBINED.search(link)]
    return pages


@pytest.mark.long
def test_every_page_opens_when_nothing_is_known(admin_client):
    pages = crawl(admin_client)
    assert all('class="blank"' in pages[ROOT + path] for path in LISTS if "?" not in path)


@pytest.mark.long
def test_text_stays_text_looking_changes_nothing_and_every_page_needs_a_login(admin_client, client):
    stock_everything(ATTACK)
    before = list(export_json_lines())
    pages = crawl(admin_client)
    assert [url for url, page in pages.items() if "<script>x" in page] == []
    for kind in ("fact", "entity", "session", "consolidation"):
        assert any(
            re.search(rf"/{kind}/\d+/change/", url) and "&lt;script&gt;x" in page
            for url, page in pages.items()
        )
    assert list(export_json_lines()) == before
    assert [url for url in pages if not client.get(url).url.startswith("/admin/login/")] == []


@pytest.mark.parametrize("path", [*LISTS, *SEARCHES])
def test_the_number_of_queries_does_not_grow_with_the_rows(path, admin_client):
    def queries():
        admin_client.get(ROOT + path)  # a search first indexes what is new
        with CaptureQueriesContext(connection) as captured:
            assert admin_client.get(ROOT + path).status_code == 200
        return len(captured)

    for number in range(2):
        stock_everything(f"script {number}")
    few = queries()
    for number in range(2, 9):
        stock_everything(f"script {number}")
    assert queries() == few


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("fact/", "q show domain origin__exact"),
        ("fact/search/", "q project as_of"),
        ("entity/", "q"),
        ("entity/graph/", "q entity"),
        ("session/{session}/change/", "at page"),
    ],
)
def test_odd_parameters_never_crash_a_page(path, names, admin_client):
    stock_everything("text")
    url = ROOT + path.format(session=Session.objects.get().pk)
    for name in names.split():
        for value in ("\x00", "9" * 30, "²", "0001-01-01", "9999-12-31"):
            assert admin_client.get(url, {"q": "bees", name: value}).status_code == 200, (name, value)


def test_no_stock_form_can_rewrite_history(admin_client):
    stock_everything("text")
    fact, before = Fact.objects.first(), list(export_json_lines())
    changed = admin_client.post(f"{ROOT}fact/{fact.pk}/change/", {"content": "rewritten"})
    deleted = admin_client.post(f"{ROOT}fact/{fact.pk}/delete/", {"post": "yes"})
    selected = {"action": "delete_selected", "_selected_action": fact.pk, "post": "yes"}
    assert (changed.status_code, deleted.status_code) == (200, 404)  # a page to read, and no such route
    assert "No action selected" in admin_client.post(f"{ROOT}fact/", selected, follow=True).text
    assert list(export_json_lines()) == before


def test_the_home_page_shows_what_was_learned_and_what_awaits_a_decision(admin_client):
    stock_everything("text")
    page = admin_client.get("/admin/").content.decode()
    assert all(words in page for words in ("honey text", "1 conflict between facts", "Facts learned"))
    assert "wasps" not in page
