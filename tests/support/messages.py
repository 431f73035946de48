"""`python -m tests.support.messages APP...` refreshes the apps' Chinese catalogues and compiles them."""

import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import django
import polib
from django.core.management import call_command
from django.test import override_settings

from tests.support.tools import ROOT

APPS = ("config", "cmdmemory", "knowledge", "nudges")
CATALOGUE = Path("locale/zh_Hans/LC_MESSAGES/django.po")


def extract(app):
    """The app's catalogue, merged with the messages now in its code and templates."""
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), override_settings(LOCALE_PATHS=[]):
        shutil.copytree(
            ROOT / app, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("migrations", "static")
        )
        for folder in (ROOT / "templates").iterdir():
            if folder.is_dir() and (folder.name if folder.name in APPS else "config") == app:
                shutil.copytree(folder, Path("templates", folder.name))
        Path("locale").mkdir(exist_ok=True)
        call_command("makemessages", locale=["zh_Hans"], no_location=True, no_obsolete=True, verbosity=0)
        catalogue = polib.pofile(str(CATALOGUE), wrapwidth=0)
    catalogue.header, catalogue.metadata_is_fuzzy = "", False
    catalogue.metadata = {
        "Language": "zh_Hans",
        "Content-Type": "text/plain; charset=UTF-8",
        "Plural-Forms": "nplurals=1; plural=0;",
    }
    return catalogue


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    for name in sys.argv[1:]:
        found, path = extract(name), ROOT / name / CATALOGUE
        path.parent.mkdir(parents=True, exist_ok=True)
        found.save(str(path))
        found.save_as_mofile(str(path.with_suffix(".mo")))
        print(f"{name}: {len(found) - len(found.translated_entries())} of {len(found)} left to translate")
