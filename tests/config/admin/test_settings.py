import json

import pytest
from django.conf import settings
from django.test import Client
from pydantic import Field

from config.options import LARGEST_NUMBER, Section, current, likely_mistakes, options_path, read_raw
from config.privacy.pause import is_paused

URL = "/admin/settings/"


@pytest.fixture
def open_settings(admin_client, set_options):
    """Returns a function that submits the opened page with some fields changed."""

    def opened():
        form = admin_client.get(URL).context["form"]
        data = {
            field.name: field.value()
            for field in form
            if field.value() is not None and field.value() is not False
        }
        return lambda changes: admin_client.post(URL, data | {"shown": form.shown_json()} | changes)

    return opened


def test_saving_an_untouched_page_changes_nothing(open_settings):
    options_path().write_text('{"storage": {"kept": true}}')
    assert open_settings()({}).status_code == 302
    assert read_raw() == {"storage": {"kept": True}}


def test_a_change_applies_at_once_and_undoes_no_other(open_settings, set_options):
    submit = open_settings()
    set_options(backups={"keep": 3})
    submit({"recording.ignored_folders": "~/私人\r\n\r\n /tmp/a b "})
    assert (current().recording.ignored_folders, current().backups.keep) == (["~/私人", "/tmp/a b"], 3)


@pytest.mark.parametrize(
    ("key", "value"),
    [("backups.keep", "-1"), ("backups.keep", ""), ("language", "xx"), ("domains", "[{"), ("domains", "[3]")],
)
def test_a_bad_value_is_marked_and_nothing_is_saved(open_settings, key, value):
    before = read_raw()
    response = open_settings()({"recording.ignored_folders": "/a", key: value})
    assert list(response.context["form"].errors) == [key]
    assert read_raw() == before


@pytest.mark.parametrize(
    ("key", "value", "english", "chinese"),
    [
        ("commands.promotion_count", str(10**20), "less than or equal to 1000000", "1000000"),
        ("recording.ignored_folders", "third", "Give its whole path", "完整路径"),
        ("search.endpoint", "localhost", "starts with http://", "开头"),
        ("domains", '[{"name": "a"}, {}]', "Entry 2 › name › It must not be empty.", "第 2 项"),
        ("domains", '[{"name": "a", "patterns": ["("]}]', "not a regular expression", "正则表达式"),
        ("domains", '[{"name": " "}]', "Entry 1 › It must not be empty.", "不能为空"),
        ("domains", '[{"name": "Bees"}, {"name": "bees "}]', "has the same name", "同名"),
        ("domains", '[{"name": "a", "patern": ["b"]}]', "patern › There is no such key", "没有这个键"),
        ("domains", '[{"name": "a", "patterns": [""]}]', "It must not be empty.", "不能为空"),
    ],
)
def test_a_refusal_is_in_plain_words(open_settings, set_options, key, value, english, chinese):
    assert english in open_settings()({key: value}).context["form"].errors[key][0]
    set_options(language="zh-hans")
    [error] = open_settings()({key: value}).context["form"].errors[key]
    assert chinese in error and not error.isascii()


def test_every_number_has_a_limit_and_a_file_beyond_it_still_loads(admin_client, hook):
    numbers = [one.field for one in admin_client.get(URL).context["form"] if one.widget_type == "number"]
    assert numbers and all(number.max_value < 2**31 for number in numbers)
    huge = dict.fromkeys(["threshold", "max_wait_minutes", "lesson_failures", "reminder_failures"], 10**20)
    options_path().write_text(json.dumps({"commands": huge, "consolidation": huge}))
    assert current().commands.lesson_failures == current().consolidation.threshold == LARGEST_NUMBER
    hook("PostToolUseFailure", tool_name="Bash", tool_input={"command": "make"}, error="Exit code 2\nNo rule")
    hook("PreToolUse", tool_name="Bash", tool_input={"command": "make"})


def test_a_setting_that_the_environment_overrides_is_not_called_in_force(open_settings, admin_client):
    open_settings()({"intelligence.provider": "api"})
    [message] = admin_client.get(URL).context["messages"]
    assert "FAMILIAR_PROVIDER=heuristic" in message.message and "in force" not in message.message


def test_a_broken_file_is_explained_and_not_overwritten(open_settings):
    submit = open_settings()
    options_path().write_text("{")
    assert "not valid JSON" in submit({"backups.keep": "1"}).text
    assert options_path().read_text() == "{"


def test_every_option_is_on_the_page_with_help_in_both_languages(admin_client, set_options):
    def count(values):
        return sum(count(value) if isinstance(value, dict) else 1 for value in values.values())

    set_options(language="zh-hans")
    form = admin_client.get(URL).context["form"]
    assert len(form.fields) == count(json.loads(options_path().read_text()))
    assert [field.name for field in form if field.label.isascii() or field.help_text.isascii()] == []


def test_recording_pauses_and_resumes(admin_client):
    admin_client.post(f"{URL}recording/", {"pause": ""})
    assert is_paused(settings.DATA_DIR)
    assert "Resume recording" in admin_client.get("/admin/").text
    admin_client.post(f"{URL}recording/", {"resume": ""})
    assert not is_paused(settings.DATA_DIR)


def test_a_minimum_above_its_maximum_is_a_mistake():
    class Lengths(Section):
        min_length: int = 1
        max_length: int = Field(default=5, title="Longest")

    assert list(likely_mistakes({"min_length": 9}, Lengths(min_length=9))) == [
        (("min_length",), "It must not be more than “Longest”.")
    ]


def test_a_form_left_open_over_a_logout_has_a_way_back(db):
    referer = {"Referer": f"http://testserver{URL}"}
    response = Client(enforce_csrf_checks=True).post(URL, headers=referer)
    assert response.status_code == 403 and f'href="http://testserver{URL}"' in response.text


def test_a_bare_folder_name_in_the_file_does_not_block_other_changes(open_settings, set_options):
    set_options(recording={"ignored_folders": ["client"]})
    assert open_settings()({"backups.keep": "2"}).status_code == 302
    assert (current().recording.ignored_folders, current().backups.keep) == (["client"], 2)
