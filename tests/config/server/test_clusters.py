from datetime import timedelta
from unittest.mock import Mock

import pytest
from django.utils import timezone
from django_q.brokers.orm import ORM
from django_q.models import OrmQ
from django_q.tasks import async_task

from config.server.clusters import MOST_CRASHES, Cluster
from tests.support.tools import wait_for

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setattr("config.server.clusters.logger", log := Mock())
    cluster = Cluster("trial", ORM("trial"), workers=1)
    cluster.log = log
    return cluster


def test_a_job_that_keeps_killing_its_worker_is_dropped(cluster):
    async_task("os.abort", broker=cluster.broker)
    async_task("os.getpid", broker=cluster.broker)
    deadly = OrmQ.objects.earliest("pk").pk
    for _ in range(MOST_CRASHES):
        assert OrmQ.objects.filter(pk=deadly).update(lock=timezone.now() + timedelta(hours=1))
        cluster.keeper, cluster.damaged_at = Mock(), 1.0
        cluster.tend()
    assert [job.func() for job in OrmQ.objects.all()] == ["os.getpid"]


@pytest.mark.long
def test_a_cluster_that_cannot_start_leaves_the_cause_in_the_log(cluster):
    cluster.wake(preloading="no_such_module")
    cluster.keeper.wait(60)
    wait_for(lambda: b"no_such_module" in b"".join(cluster.last_words))
    wait_for(lambda: cluster.tend() or cluster.keeper is None)
    assert "No module named 'no_such_module'" in cluster.log.warning.call_args.args[-1]
