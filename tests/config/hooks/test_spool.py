import sqlite3
import time

import pytest
from django.conf import settings
from django.db import OperationalError, connection

from config.accounts.tokens import create_token
from config.extending import additions
from config.health.findings import Level
from config.health.store import check_store
from config.hooks import spool
from config.hooks.remote import Remote, find_remote, spool_folder_of
from config.hooks.route import drain_spool

pytestmark = pytest.mark.django_db


def add(name, sent_at):
    spool.add(settings.DATA_DIR, spool.Entry(name, sent_at, "", {"hook_event_name": "Stop"}))


def finding():
    return next(found for found in check_store() if found.name == "Spool")


@pytest.fixture
def stored(monkeypatch):
    names = []

    def handle(event):
        if event.id == "bug":
            raise KeyError(event.id)
        if event.id == "bad-statement":
            connection.cursor().execute("SELECT * FROM no_such_table")
        if event.id == "full-disk":
            raise OperationalError("database or disk is full") from sqlite3.OperationalError()
        names.append(event.id)

    monkeypatch.setattr(additions(), "handlers", [handle])
    return names


def test_entries_are_stored_oldest_first(stored):
    for name, sent_at in [("third", 1000), ("first", 9), ("second", 20)]:
        add(name, sent_at)
    drain_spool()
    assert stored == ["first", "second", "third"]
    assert spool.waiting(settings.DATA_DIR) == []


def test_an_entry_whose_file_outlived_its_commit_is_not_stored_again(stored):
    for _ in range(2):
        add("once", 1)
        drain_spool()
    assert stored == ["once"]


def test_bad_entries_are_set_aside_and_shown_and_block_nothing(stored):
    add("bug", 1)
    add("bad-statement", 2)
    add("good", 3)
    (settings.DATA_DIR / "spool" / "0-torn.json").write_text('{"id": "to')
    drain_spool()
    assert stored == ["good"]
    assert len(spool.failed(settings.DATA_DIR)) == 3
    assert finding().level is Level.WARNING


def test_an_outage_leaves_the_spool_as_it_is(stored):
    add("full-disk", 1)
    add("later", 2)
    with pytest.raises(OperationalError):
        drain_spool()
    assert (len(spool.waiting(settings.DATA_DIR)), stored) == (2, [])


def test_a_full_spool_keeps_what_it_has_and_is_reported(monkeypatch):
    monkeypatch.setattr(spool, "MOST_ENTRIES", 2)
    add("a", time.time_ns())
    assert finding().level is Level.OK
    add("b", time.time_ns())
    add("c", time.time_ns())
    assert [entry.id for _, entry in spool.entries(settings.DATA_DIR)] == ["a", "b"]
    assert finding().level is Level.FAULT


def test_an_event_keeps_the_limits_of_its_senders_token(monkeypatch):
    grants = []
    monkeypatch.setattr(additions(), "handlers", [lambda event: grants.append(event.grant)])
    token, _secret = create_token(name="work", scopes=["hooks", "read"], domains=["work"])
    spool.add(settings.DATA_DIR, spool.Entry("a", 1, "", {"hook_event_name": "Stop"}, "codex", token.digest))
    drain_spool()
    assert [(grant.domains, grant.local) for grant in grants] == [(("work",), False)]


def test_what_a_remote_server_refused_is_shown(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    spool.add(remote := tmp_path / "remotes" / "example.org", spool.Entry("a", 1, "", {}))
    spool.set_aside(next(spool.entries(remote))[0])
    [warning] = [found for found in check_store() if found.name == "Spool" and found.level is Level.WARNING]
    assert "example.org" in warning.detail


def test_what_has_long_waited_for_its_token_is_shown(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    spool.add(tmp_path / "remotes" / "example.org@old", spool.Entry("a", 1, "", {}))
    spool.add(tmp_path / "remotes" / "example.org@new", spool.Entry("b", time.time_ns(), "", {}))
    [warning] = [found for found in check_store() if found.name == "Spool" and found.level is Level.WARNING]
    assert "example.org@old" in warning.detail


@pytest.mark.parametrize(
    ("url", "token", "used"),
    [("", "", "installed"), ("", "limited", "limited"), ("https://other.invalid", "others", "installed")],
)
def test_familiar_token_limits_an_assistant_that_was_installed_for_a_remote_server(
    monkeypatch, tmp_path, url, token, used
):
    Remote("https://memory.invalid", "installed").save(folder := tmp_path / "remotes" / "memory.invalid")
    monkeypatch.setenv("FAMILIAR_URL", url)
    monkeypatch.setenv("FAMILIAR_TOKEN", token)
    remote = find_remote(folder)
    kept_in = spool_folder_of(folder, remote)
    assert remote == ("https://memory.invalid", used)
    assert (kept_in.parent, kept_in == folder) == (folder.parent, used == "installed")
