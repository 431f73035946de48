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
