from datetime import timedelta

import pytest
from django.utils import timezone
from django_q.models import Task

from config.database.housekeeping import KEPT_FAILURES, prune_bookkeeping
from config.health.findings import Level
from config.health.store import check_store
from config.models import HookReceipt
from config.server import logs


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
    assert "a.job: it broke" in warning.detail


def test_the_log_keeps_a_few_generations(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LARGEST", 1)
    (tmp_path / "logs").mkdir()
    for number in range(5):
        (tmp_path / "logs" / "familiar.log").write_text(f"run {number}")
        logs.rotate_log(tmp_path)
    assert [path.read_text() for path in sorted(tmp_path.glob("logs/*"))] == ["run 4", "run 3", "run 2"]
