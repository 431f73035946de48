from datetime import timedelta

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from nudges.health import check_nudges, describe_nudges
from nudges.models import Attempt, Backend, Channel, Delivery, Nudge
from tests.nudges.conftest import TOKEN, outcomes

SCRIPT = "<script>alert(1)</script>"
LISTS = [f"/admin/nudges/{model}/" for model in ("nudge", "attempt", "backend", "channel")]


@pytest.fixture
def form(backend):
    return {"name": "n", "backend": backend.pk, "message": "Hi", "interval_min": 30, "interval_max": 60}


def test_pages_show_text_as_text_and_no_secret(clock, admin_client, gateway, push, make_nudge, backend):
    gateway.say(ago=9000, chat=SCRIPT)
    gateway.reply = SCRIPT
    channel = Channel.objects.create(name=SCRIPT, kind="endpoint", address=f"{push.url}/{TOKEN}")
    nudge = make_nudge(name=SCRIPT, message=SCRIPT, data_url=f"{gateway.url}/{TOKEN}")
    clock.run(seconds=1)
    Backend.objects.update(name=SCRIPT)
    rows = (nudge, nudge.attempts.get(), backend, channel)
    pages = [f"{path}{row.pk}/change/" for path, row in zip(LISTS, rows, strict=True)]
    for path in ("/admin/", *LISTS, *pages, f"{LISTS[0]}{nudge.pk}/delete/", f"{LISTS[3]}subscribe/"):
        response = admin_client.get(path)
        assert response.status_code == 200, path
        assert SCRIPT not in response.text and TOKEN not in response.text, path
    assert [path for path in (*LISTS, *pages) if escape(SCRIPT) not in admin_client.get(path).text] == []


def test_lists_keep_a_constant_number_of_queries(admin_client, make_nudge, gateway):
    def queries_after_adding(names):
        for name in names:
            nudge = make_nudge(name=name, backend=Backend.objects.create(name=name, url=gateway.url))
            attempt = Attempt.objects.create(nudge=nudge, outcome="replied")
            Delivery.objects.create(attempt=attempt, channel=Channel.objects.create(name=name))
        with CaptureQueriesContext(connection) as queries:
            for path in (*LISTS, "/api/nudges", "/api/nudges/history"):
                assert admin_client.get(path).status_code == 200
        return len(queries)

    assert queries_after_adding("a") == queries_after_adding("bcdefg")


def test_an_empty_secret_field_keeps_the_secret_until_it_is_removed(admin_client, backend):
    fields = {"name": "renamed", "kind": "gateway", "url": backend.url, "token": ""}
    for extra, token in (({}, TOKEN), ({"forget": "on"}, "")):
        assert admin_client.post(f"{LISTS[2]}{backend.pk}/change/", fields | extra).status_code == 302
        assert Backend.objects.get().token == token


def test_the_last_quiet_day_and_domain_can_be_removed(admin_client, make_nudge, form):
    path = f"{LISTS[0]}{make_nudge().pk}/change/"
    admin_client.post(path, form | {"quiet_days": [0, 6], "domains": "work，health"})
    assert Nudge.objects.values_list("quiet_days", "domains").get() == ([0, 6], ["work", "health"])
    admin_client.post(path, form | {"domains": ""})
    assert Nudge.objects.values_list("quiet_days", "domains").get() == ([], [])


@pytest.mark.parametrize(
    "wrong", [{"interval_min": 90}, {"time_zone": "Mars"}, {"backend": ""}, {"message": ""}]
)
def test_the_form_and_its_preview_name_a_bad_field(admin_client, form, wrong):
    page = admin_client.post(f"{LISTS[0]}add/", form | wrong)
    assert list(page.context["adminform"].form.errors) == list(wrong)
    draft = admin_client.post(f"{LISTS[0]}preview/", form | wrong).json()
    assert (draft["message"], len(draft["notes"])) == ("", 1)


def test_send_now_overrides_a_snooze(clock, admin_client, gateway, make_nudge):
    gateway.say(ago=9000)
    nudge = make_nudge()
    admin_client.post(LISTS[0], {"action": "snooze_for_a_day", "_selected_action": nudge.pk})
    clock.run(minutes=2)
    assert outcomes(nudge) == []
    admin_client.post(f"{LISTS[0]}{nudge.pk}/act/", {"send": ""})
    clock.run(seconds=1)
    assert outcomes(nudge) == ["replied"]

    attempt = f"{LISTS[1]}{nudge.attempts.get().pk}"
    assert [admin_client.post(f"{attempt}/{verb}/").status_code for verb in ("change", "delete")] == [
        403,
        403,
    ]
    admin_client.post(f"{LISTS[0]}{nudge.pk}/delete/", {"post": "yes"})
    assert not Nudge.objects.exists()


@pytest.mark.long
def test_a_channel_is_checked_and_tested_from_its_form(
    admin_client, push, django_capture_on_commit_callbacks
):
    fields = {"name": "ntfy", "kind": "apprise", "enabled": "on", "test": ""}
    page = admin_client.post(f"{LISTS[3]}add/", fields | {"address": "nosuch://x"})
    assert list(page.context["adminform"].form.errors) == ["address"]
    with django_capture_on_commit_callbacks() as after_commit:
        admin_client.post(f"{LISTS[3]}add/", fields | {"address": push.url.replace("http", "json")})
    assert not push.requests
    after_commit[0]()
    assert "test from Familiar" in push.pushed[0]["message"]


@pytest.mark.long
def test_the_home_page_tells_of_the_next_nudge_and_of_failures(
    clock, gateway, phone, make_nudge, set_variables
):
    since = clock.now - timedelta(days=1)
    assert describe_nudges(since).empty and not list(check_nudges())
    gateway.say(ago=9000)
    make_nudge(), make_nudge(name="other")
    clock.run(seconds=1)
    panel = describe_nudges(since)
    assert "12:50 p.m." in render_to_string(panel.template, panel.context)
    assert (panel.activity, panel.decisions) == ({"Nudges": {clock.now.date(): 1}}, [])
    assert [finding.level for finding in check_nudges()] == ["ok"]

    phone.routes["/push"] = lambda request: request.reply(status=500)
    clock.run(minutes=51)
    gateway.routes["/conversations"] = lambda request: request.reply(status=401)
    clock.run(minutes=1)
    set_variables(FIRST_CHECK_MS="soon")
    assert len(describe_nudges(since).decisions) == 2
    names = [finding.name for finding in check_nudges()]
    assert names == ["FIRST_CHECK_MS", "Chat backend “chat”", "Push channel “phone”"]


def test_a_new_address_needs_its_token_again(admin_client, backend):
    fields = {"name": "b", "kind": "gateway", "url": f"{backend.url}/other", "token": ""}
    page = admin_client.post(f"{LISTS[2]}{backend.pk}/change/", fields)
    assert list(page.context["adminform"].form.errors) == ["token"]


def test_send_now_sends_the_form_as_it_stands(clock, admin_client, gateway, make_nudge, form):
    gateway.say()
    path = f"{LISTS[0]}{make_nudge().pk}/change/"
    admin_client.post(
        path, form | {"message": "Edited", "enabled": "on", "time_zone": "Asia/Tokyo", "_send": ""}
    )
    clock.run(seconds=1)
    assert gateway.nudges[0][2] == "[nudge] Edited"
    assert "p.m.</strong> (Asia/Tokyo)" in admin_client.get(path).text
