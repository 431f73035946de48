"""Pauses and ignored folders, on every way in."""

import io
import subprocess
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.management import call_command
from django.utils import timezone

from config.errors import FamiliarError
from config.options import current, options_path, reset_options
from config.privacy.pause import is_ignored, may_record, set_paused, was_paused
from knowledge.models import Capture, Event, Session
from tests.support.bridge import bridge, error_of, run


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


@pytest.fixture
def worktree(home, set_options):
    """A worktree, elsewhere, of an ignored repository."""
    git = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", "-C", str(home / "client")]
    (home / "client").mkdir()
    for arguments in ("init", "commit --allow-empty -m start", "worktree add ../fix"):
        subprocess.run([*git, *arguments.split()], check=True, capture_output=True)
    set_options(recording={"ignored_folders": ["~/client"]})
    return home / "fix"


def test_past_pauses_are_kept(tmp_path):
    before = timezone.now() - timedelta(seconds=1)
    set_paused(tmp_path, True)
    during = timezone.now()
    set_paused(tmp_path, True)
    assert was_paused(tmp_path, during)
    set_paused(tmp_path, False)
    moments = (before, during, timezone.now() + timedelta(seconds=1))
    assert [was_paused(tmp_path, moment) for moment in moments] == [False, True, False]


@pytest.mark.parametrize(
    "spelled",
    [
        "$HOME/client",
        "${HOME}/client/",
        "%USERPROFILE%\\client",
        "~/client/*",
        "~/client/**",
        "client",
        "~/client ",
        '"~/client"',
        "~/Client",
        "~/cli*",
    ],
)
def test_a_folder_is_understood_however_it_is_spelled(spelled, home):
    places = [home / "client", home / "client" / "src", home / "shop", home]
    assert [is_ignored([str(place)], [spelled]) for place in places] == [True, True, False, False]


def test_a_longer_name_is_another_folder(home):
    assert not is_ignored([str(home / "clientele")], ["~/client", "client", " "])


@pytest.mark.parametrize("spelled", ["$WORK/client", "../client", "~nobody-here/client"])
def test_a_folder_that_depends_on_the_shell_is_refused(spelled, set_options):
    with pytest.raises(FamiliarError, match="does not say where the folder is"):
        set_options(recording={"ignored_folders": [spelled]})


def test_a_broken_file_and_a_reset_go_on_ignoring(home, set_options):
    set_options(recording={"ignored_folders": ["~/client"]})
    options_path().write_text('{"recording": {"ignored_folders": ["~/diary",]}, "language": "en"')
    recorded = [may_record(settings.DATA_DIR, [str(home / name)]) for name in ("client", "diary", "shop")]
    assert recorded == [False, False, True]
    reset_options()
    assert current().recording.ignored_folders == ["~/client", "~/diary"]


def test_a_worktree_of_an_ignored_repository_stores_nothing(worktree, hook, call, monkeypatch):
    hook("UserPromptSubmit", cwd=str(worktree / "src"), prompt="The merger closes in May")
    told = {"content": "The merger closes in May", "status": 400}
    assert "ignore" in call("capture_fact", headers={"Familiar-Project": str(worktree)}, **told)["detail"]
    call("capture_fact", project=str(worktree), **told)
    monkeypatch.chdir(worktree)
    with pytest.raises(FamiliarError, match="ignore this folder"):
        call_command("capture", told["content"], stdout=io.StringIO())
    assert not (Event.objects.exists() or Capture.objects.exists() or Session.objects.exists())


def test_a_pause_stops_an_assistant_and_not_the_persons_script(call):
    set_paused(settings.DATA_DIR, True)
    call("capture_fact", content="I keep wasps", headers={"Familiar-Client": "cursor"}, status=400)
    call("capture_fact", content="I keep bees")
    assert [capture.content for capture in Capture.objects.all()] == ["I keep bees"]


def test_the_bridge_sends_nothing_from_an_ignored_folder_that_is_no_repository(familiar):
    familiar.configure(recording={"ignored_folders": ["~/diary"]})

    async def scenario():
        async with bridge(familiar, env={"CLAUDE_PROJECT_DIR": str(familiar.home / "diary")}) as client:
            return await error_of(client, "capture_fact", content="I keep bees")

    assert "ignore this folder" in run(scenario())
