import pytest
from django_q.conf import Conf

from config.server.broker import DatabaseBroker


@pytest.mark.django_db(transaction=True)
def test_a_job_is_handed_out_once_and_only_from_its_queue(monkeypatch):
    monkeypatch.setattr(Conf, "POLL", 0)
    ours, theirs = DatabaseBroker("ours"), DatabaseBroker("theirs")
    assert ours.dequeue() is None

    job = ours.enqueue("payload")

    assert theirs.dequeue() is None
    assert ours.dequeue() == [(job, "payload")]
    assert ours.dequeue() is None
