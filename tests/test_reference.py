"""The manual says what the code does."""

import re

import pytest

from tests.support import reference
from tests.support.tools import ROOT

PAGES = [*sorted(ROOT.glob("README*.md")), ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_generated_tables_are_current():
    page = reference.PAGE.read_text(encoding="utf-8")
    assert all(f"<!-- {name}: written by" in page for name in reference.TABLES)
    assert page == reference.up_to_date(page), "Run `make reference`."


def test_a_stale_row_is_rewritten():
    page = reference.up_to_date(reference.PAGE.read_text(encoding="utf-8"))
    stale = page.replace("| `backups.keep` | `7` |", "| `backups.keep` | `8` |")
    assert stale != page and reference.up_to_date(stale) == page


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def anchors_in(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([^)]*))?\)", prose_of(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []
