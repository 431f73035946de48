import shutil

import polib
import pytest

from tests.support.messages import APPS, CATALOGUE, extract
from tests.support.tools import ROOT


@pytest.mark.gettext
@pytest.mark.parametrize("app", APPS)
def test_every_message_is_translated_and_compiled(app):
    assert shutil.which("xgettext"), "gettext is missing. `make test-all` installs it."
    catalogue = extract(app)
    assert [entry.msgid for entry in catalogue if not entry.translated()] == []
    compiled = polib.mofile(str(ROOT / app / CATALOGUE.with_suffix(".mo")))
    assert {(entry.msgid, entry.msgstr) for entry in compiled} == {
        (entry.msgid, entry.msgstr) for entry in catalogue
    }


def test_no_message_has_two_translations():
    """Django merges the apps' catalogues, so a word with two senses needs a context."""
    seen = {}
    for app in APPS:
        for entry in polib.pofile(str(ROOT / app / CATALOGUE)):
            assert seen.setdefault(entry.msgid_with_context, entry.msgstr) == entry.msgstr, entry.msgid
