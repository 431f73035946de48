"""Due nudges and pushes as django-q2 jobs, on a real server."""

import threading
from contextlib import suppress

import psutil
import pytest
from django_q.models import OrmQ

from config.server import clusters
from nudges import claims
from nudges.models import Timer
from tests.nudges.conftest import history, post
from tests.support.chat import delta
from tests.support.tools import wait_for


def add_nudge(familiar, gateway, backend, name):
    gateway.say(ago=3600, chat=name)
    post(familiar, "", name=name, backend=backend, conversation=name, message="Hi")


def jobs_done(familiar):
    return sorted(familiar.sql("SELECT func FROM django_q_task WHERE success AND func LIKE 'nudges.loop.%'"))


def test_of_two_jobs_for_one_row_only_the_first_gets_it(make_nudge, monkeypatch):
    monkeypatch.setattr(claims, "run_promptly", lambda *job, seconds: None)
    nudge = make_nudge()
    held = claims.claim(Timer, nudge.pk)
    assert claims.take_over(Timer, nudge.pk) is None
    held.hand_to("nudges.loop.send_due_nudge")
    assert claims.claim(Timer, nudge.pk) is None
    assert claims.take_over(Timer, nudge.pk).run_at == held.run_at
    assert claims.take_over(Timer, nudge.pk) is None


def test_a_job_that_waits_for_its_lane_to_start_is_not_queued_again(db, monkeypatch):
    monkeypatch.setattr(clusters.Cluster, "wake", lambda self, preloading: None)
    for row in (1, 1, 2, 1):
        clusters.run_promptly("nudges.loop.send_due_nudge", row, seconds=60)
    assert sorted(job.args() for job in OrmQ.objects.all()) == [(1,), (2,)]


@pytest.mark.both_engines
def test_a_nudge_and_its_push_are_jobs_that_no_other_job_holds_up(familiar, gateway, push):
    familiar.start()
    for _ in range(3):  # more than the main cluster has workers
        familiar.queue("time.sleep", 600)
    post(familiar, "/channels", name="phone", kind="endpoint", address=push.url)
    add_nudge(familiar, gateway, post(familiar, "/backends", name="chat", url=gateway.url)["id"], "c1")

    wait_for(lambda: len(jobs_done(familiar)) == 2)

    assert jobs_done(familiar) == [("nudges.loop.push_reply",), ("nudges.loop.send_due_nudge",)]
    assert (len(gateway.nudges), push.pushed[0]["body"]) == (1, gateway.reply)


def test_a_killed_worker_interrupts_only_its_own_nudge(familiar, gateway):
    answer_now, ports = threading.Event(), {}

    def send(request):
        chat = gateway.take(request)
        ports[chat] = request.client_address[1]
        answer_now.wait()
        gateway.say(gateway.reply, role="assistant", chat=chat)
        request.reply(delta(gateway.reply), content_type="text/event-stream")

    gateway.routes["/gateway/send"] = send
    familiar.start()
    backend = post(familiar, "/backends", name="chat", url=gateway.url)["id"]
    for name in ("killed", "spared"):
        add_nudge(familiar, gateway, backend, name)
    wait_for(lambda: len(ports) == 2)
    workers = {chat: wait_for(lambda chat=chat: worker_of(familiar, ports[chat])) for chat in ports}

    workers["killed"].kill()
    add_nudge(familiar, gateway, backend, "later")
    wait_for(lambda: "later" in ports)

    assert workers["spared"].is_running()
    answer_now.set()
    wait_for(lambda: [attempt["outcome"] for attempt in history(familiar)] == ["replied"] * 3)
    assert len(gateway.nudges) == 3


def worker_of(familiar, port):
    for process in familiar.processes():
        with suppress(psutil.NoSuchProcess):
            if any(link.laddr.port == port for link in process.net_connections()):
                return process
    return None
