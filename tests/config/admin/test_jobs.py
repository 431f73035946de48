import pytest
from django.utils import timezone
from django_q.models import Failure, OrmQ, Task

from config.server.jobs import store_schedules

BACKUP = "config.database.backups.back_up_daily"


@pytest.fixture
def jobs(db):
    store_schedules()
    for key, success in (("done", True), ("failed", False)):
        Task.objects.create(
            id=key, func=BACKUP, success=success, started=timezone.now(), stopped=timezone.now()
        )


@pytest.mark.parametrize(
    ("page", "title"), [("schedule", "定时任务"), ("success", "已完成的任务"), ("failure", "失败的任务")]
)
def test_jobs_are_named_in_the_pages_language(jobs, admin_client, set_options, page, title):
    set_options(language="zh-hans")
    text = admin_client.get(f"/admin/django_q/{page}/").text
    assert f"<h1>{title}</h1>" in text and "每日备份" in text and BACKUP not in text


def test_a_failed_job_can_be_run_again(jobs, admin_client, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        admin_client.post("/admin/django_q/failure/", {"action": "run_again", "_selected_action": "failed"})
    assert [job.func() for job in OrmQ.objects.all()] == [BACKUP] and not Failure.objects.exists()
    assert "Making the daily backup" in admin_client.get("/admin/django_q/ormq/").text
