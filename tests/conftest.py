import itertools
import shutil

import pytest
from django.conf import settings
from django.utils import translation
from hypothesis import settings as hypothesis_settings
from rest_framework.test import APIClient

from config.accounts.tokens import create_token, owner_token
from config.options import reset_options, update_options
from tests.support.browser import open_page
from tests.support.claude import Claude
from tests.support.embedding import multilingual_model, no_model_left_loaded, real_model  # noqa: F401
from tests.support.familiar import Familiar

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

MARKER_OF_FIXTURE = {"claude": "client", "page": "browser", "make_familiar": "process"}
NEEDS_REAL_PARTS = {"browser", "client", "gettext", "install", "model", "postgres", "process"}


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run on PostgreSQL (see tests/settings.py)")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture in MARKER_OF_FIXTURE.keys() & set(item.fixturenames):
            item.add_marker(MARKER_OF_FIXTURE[fixture])
        if {"db", "transactional_db"} & set(item.fixturenames):
            item.add_marker("uses_db")
        markers = {marker.name for marker in item.iter_markers()}
        if markers & NEEDS_REAL_PARTS:
            item.add_marker("real")
        elif "long" not in markers:
            item.add_marker("quick")


@pytest.fixture(autouse=True)
def _fresh_data_folder():
    yield
    for name in ("config.json", "paused", "pauses", "ignored.json", "skipped.json", "revoked", "erasing"):
        (settings.DATA_DIR / name).unlink(missing_ok=True)
    shutil.rmtree(settings.DATA_DIR / "spool", ignore_errors=True)
    translation.deactivate()  # a request leaves its language active in the thread


@pytest.fixture
def set_options():
    """`set_options(recording={"ignored_folders": [...]})` merges into config.json."""
    reset_options()
    return lambda **changes: update_options(changes)


def _client_with(secret):
    client = APIClient()
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {secret}")
    return client


@pytest.fixture
def api(db):
    return _client_with(owner_token())


@pytest.fixture
def token_client(db):
    names = (f"client-{number}" for number in itertools.count())

    def make(scopes, domains=(), projects=()):
        return _client_with(
            create_token(name=next(names), scopes=scopes, domains=domains, projects=projects)[1]
        )

    return make


@pytest.fixture
def hook(api, django_capture_on_commit_callbacks):
    """`hook("Stop", cwd=...)` posts an event as the owner and returns the hook's output."""

    def post(name, /, *, project_dir="", **payload):
        payload = {"hook_event_name": name, "session_id": "session-1", "cwd": "/home/user/demo", **payload}
        headers = {"Familiar-Project-Dir": str(project_dir).encode().hex()}
        with django_capture_on_commit_callbacks(execute=True):
            response = api.post("/api/hooks/claude-code", payload, headers=headers)
        assert response.status_code == 200, response.content
        return response.json()

    return post


@pytest.fixture
def make_familiar(tmp_path):
    """For tests that need several installations."""
    made = []

    def make(name="home", database_url=None):
        made.append(Familiar(tmp_path / name, database_url))
        return made[-1]

    yield make
    for familiar in made:
        familiar.close()


@pytest.fixture
def familiar(make_familiar):
    """Not yet started: call `familiar.start()`."""
    return make_familiar()


@pytest.fixture
def claude(familiar):
    client = Claude(familiar)
    yield client
    client.close()


@pytest.fixture
def page():
    """Use with `familiar`, and `tests.support.browser.log_in`."""
    with open_page() as opened:
        yield opened
