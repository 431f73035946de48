from datetime import UTC, datetime, timedelta

import pytest
from django.contrib.auth.models import User
from django.utils import timezone
from django_q.models import Failure, Schedule

from config.admin.home import Decision, Overview
from config.extending import additions
from config.health.findings import Finding, Level
from config.models import Token

SCRIPT = "<script>alert(1)</script>"


def test_an_empty_home_shows_the_first_steps(admin_client):
    assert admin_client.get("/admin/").text.count('class="step"') == 3


def test_a_full_home_shows_what_the_apps_give_as_text(admin_client, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)  # so that midnight cannot pass
    today = timezone.localdate()
    panel = Overview(
        "Bees",
        "config/finding.html",
        {"finding": Finding("Hive", Level.OK, "humming")},
        empty=False,
        decisions=[Decision(SCRIPT, "/admin/")],
        activity={"Stings": {today: 4, today - timedelta(days=1): 1, today - timedelta(days=99): 50}},
    )
    found = [Finding("Old", Level.OFFER, "importable"), Finding("Disk", Level.FAULT, SCRIPT, "free some")]
    monkeypatch.setattr(additions(), "panels", [lambda since: panel])
    monkeypatch.setattr(additions(), "checks", [lambda: found])
    response = admin_client.get("/admin/")
    assert all(text in response.text for text in ("humming", "importable", "free some", "&lt;script&gt;"))
    assert not any(text in response.text for text in (SCRIPT, 'class="step"', "All is well"))
    (series,) = response.context["activity"]
    assert (series.total, [bar.percent for bar in series.bars[-3:]]) == (5, [0, 25, 100])


@pytest.mark.long
def test_every_page_in_the_menu_opens_and_is_marked(admin_client):
    urls = [item.url for group in admin_client.get("/admin/").context["menu"] for item in group.items]
    assert {"/admin/settings/", "/admin/cmdmemory/lesson/", "/admin/knowledge/fact/"} <= set(urls)
    for url in urls:
        assert f'href="{url}" aria-current' in admin_client.get(url).text, url


@pytest.mark.parametrize(
    ("zone", "shown"), [("Asia/Shanghai", "8:30 a.m."), ("../x", "12:30 a.m."), ("Asia", "12:30 a.m.")]
)
def test_times_are_in_the_browsers_zone(admin_client, zone, shown):
    Token.objects.create(name="a", created_at=datetime(2024, 3, 1, 0, 30, tzinfo=UTC))
    admin_client.cookies["familiar_zone"] = zone
    assert shown in admin_client.get("/admin/config/token/").text


def test_staff_who_are_not_superusers_stay_out(client, db):
    client.force_login(User.objects.create(username="guest", is_staff=True))
    assert {client.get(url).status_code for url in ("/admin/", "/admin/settings/")} == {302}


def test_jobs_and_accounts_can_be_seen_and_not_made(admin_client):
    now = timezone.now()
    schedule = Schedule.objects.create(func="os.getpid")
    Failure.objects.create(
        id="f", func="x", started=now, stopped=now, success=False, result="--password hunter22"
    )
    for page in ("django_q/schedule", "django_q/success", "django_q/failure", "django_q/ormq", "auth/user"):
        listing = admin_client.get(f"/admin/{page}/")
        assert listing.status_code == 200 and "hunter22" not in listing.text
        assert admin_client.get(f"/admin/{page}/add/").status_code == 403
    detail = admin_client.get("/admin/django_q/failure/f/change/").text
    assert ("--password" in detail, "hunter22" in detail) == (True, False)
    assert (
        admin_client.post(f"/admin/django_q/schedule/{schedule.pk}/change/", {"func": "y"}).status_code == 403
    )
