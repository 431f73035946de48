from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from django_q.models import OrmQ, Schedule, Task

from config.database.backups import back_up
from config.database.engines import file_of
from config.database.housekeeping import KEPT_FAILURES, prune_bookkeeping
from config.health.findings import Level
from config.health.store import check_store, has_wal_race
from config.models import HookReceipt
from config.server import jobs, logs


def fail_jobs(count):
    moments = [timezone.now() - timedelta(seconds=age) for age in range(count)]
    Task.objects.bulk_create(
        Task(id=str(age), func="a.job", result="it broke", started=moment, stopped=moment, success=False)
        for age, moment in enumerate(moments)
    )


@pytest.mark.django_db
def test_old_receipts_and_surplus_failures_go():
    HookReceipt.objects.create(id="old", received_at=timezone.now() - timedelta(days=31))
    HookReceipt.objects.create(id="new")
    fail_jobs(KEPT_FAILURES + 5)
    prune_bookkeeping()
    assert [receipt.id for receipt in HookReceipt.objects.all()] == ["new"]
    assert {int(task.id) for task in Task.objects.all()} == set(range(KEPT_FAILURES))


@pytest.mark.django_db
def test_a_failed_job_is_shown():
    fail_jobs(1)
    [warning] = [found for found in check_store() if found.level is Level.WARNING]
    assert "a.job”: it broke" in warning.detail


def test_the_log_keeps_a_few_generations(tmp_path, monkeypatch, settings):
    settings.DATA_DIR = tmp_path
    monkeypatch.setattr(logs, "LARGEST", 1)
    (tmp_path / "logs").mkdir()
    for number in range(5):
        (tmp_path / "logs" / "familiar.log").write_text(f"run {number}")
        logs.rotate_log()
    assert [path.read_text() for path in sorted(tmp_path.glob("logs/*"))] == ["run 4", "run 3", "run 2"]


@pytest.mark.django_db
def test_schedules_and_jobs_catch_up_with_a_corrected_clock():
    jobs.store_schedules()
    now = timezone.now()
    Schedule.objects.update(next_run=now + timedelta(hours=8))
    on_time = Schedule.objects.filter(minutes=60).first()
    Schedule.objects.filter(pk=on_time.pk).update(next_run=now + timedelta(minutes=50))
    queued, taken = (OrmQ.objects.create(lock=now + timedelta(minutes=ahead)) for ahead in (480, 55))

    jobs.follow_clock()

    assert list(Schedule.objects.filter(next_run__gt=timezone.now())) == [on_time]
    assert list(OrmQ.objects.filter(lock__gt=timezone.now())) == [taken]
    assert OrmQ.objects.filter(pk=queued.pk).exists()


@pytest.mark.django_db(transaction=True)
def test_the_database_and_its_backups_shrink_after_pruning(tmp_path):
    long_ago = timezone.now() - timedelta(days=31)
    HookReceipt.objects.bulk_create(HookReceipt(id=f"{n:064}", received_at=long_ago) for n in range(15_000))
    back_up(path=tmp_path / "before")
    HookReceipt.objects.all().delete()
    back_up(path=tmp_path / "after")
    full = (tmp_path / "before").stat().st_size
    assert (tmp_path / "after").stat().st_size < full / 2
    prune_bookkeeping()
    if connection.vendor == "sqlite":
        assert file_of(connection).stat().st_size < full / 2


@pytest.mark.parametrize(
    ("version", "affected"),
    [((3, 40, 1), True), ((3, 44, 6), False), ((3, 45, 0), True), ((3, 51, 2), True), ((3, 51, 3), False)],
)
def test_an_sqlite_with_the_wal_race_is_known(version, affected):
    assert has_wal_race(version) is affected
