"""django-q2's clusters, as child programs of the web process. Each runs only while its queue has work.

The main cluster takes the jobs that may wait their turn. A nudge may not, and can itself hang for minutes.
So it goes to the first lane with a free worker: a lane is a cluster with a queue of its own.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from functools import cache
from typing import IO
from urllib.request import getproxies

import psutil
from django.conf import settings
from django.utils import timezone
from django_q.brokers import Broker, get_broker
from django_q.brokers.orm import ORM
from django_q.models import OrmQ
from django_q.tasks import async_task

from config.server.children import descendants, end_descendants, end_processes, is_running, tied
from config.server.discovery import ROOT, own_environment

logger = logging.getLogger(__name__)

IDLE_SECONDS = 4  # long enough for the push that follows a nudge to find its lane still there
RESTART_SECONDS = 3  # a cluster that keeps failing is started at most this often
FINISHING_SECONDS = 300  # for the other nudges of a lane that has lost a process
MOST_CRASHES = 3  # a job that was under way in so many is dropped, since it may be their cause
MARK = "JOB_CLUSTER"  # in the environment of a cluster's processes, so that orphans can be found


class Cluster:
    def __init__(self, name: str, broker: Broker, workers: int, finishing_seconds: int = 0) -> None:
        self.name, self.broker, self.workers = name, broker, workers
        self.finishing_seconds = finishing_seconds
        self.keeper: subprocess.Popen[bytes] | None = None
        self.members: list[psutil.Process] = []
        self.busy_at = self.rests_until = 0.0
        self.damaged_at: float | None = None
        self.crashes: Counter[int] = Counter()  # by the row of each job that was under way
        self.last_words: deque[bytes] = deque(maxlen=40)  # the end of its stderr

    def tend(self) -> None:
        """Start it for work, and end it when it is idle or has lost a process."""
        now = time.monotonic()
        if self.keeper is None:
            if now >= self.rests_until and self.broker.queue_size():
                self.wake()
            return
        if self._job_count() != 0:
            self.busy_at = now
        is_idle = now - self.busy_at > IDLE_SECONDS
        if self._is_damaged() and self.damaged_at:
            if is_idle or now - self.damaged_at >= self.finishing_seconds:
                said = b"".join(self.last_words).decode(errors="replace").rstrip()
                logger.warning(
                    "The cluster %s lost a process, and will be replaced%s", self.name, said and f":\n{said}"
                )
                self._drop_crashing_jobs()
                end_processes(marked_processes(self.name))
                self._retire()
                self.rests_until = now + RESTART_SECONDS
        elif is_idle:
            end_descendants(self.keeper.pid)
            self._retire()

    def has_free_worker(self) -> bool:
        is_usable = not self._is_damaged() and time.monotonic() >= self.rests_until
        return is_usable and (self._job_count() or 0) < self.workers

    def will_run(self, function: str, ids: tuple[int | str, ...]) -> bool:
        """Is this very job waiting here, for the cluster to start?"""
        waiting = OrmQ.objects.filter(key=self.name, lock__lte=timezone.now())
        is_queued = any((job.func(), job.args()) == (function, ids) for job in waiting)
        return is_queued and not self._is_damaged()

    def _job_count(self) -> int | None:
        """Those that wait and those that run. Redis cannot count the latter, so its cluster stays."""
        waiting, taken = self.broker.queue_size(), self.broker.lock_size()
        return None if taken is None else waiting + taken

    def wake(self, preloading: str = "config.server.jobs") -> None:
        """Start it, with that module imported, or keep it from going idle."""
        self.busy_at = time.monotonic()
        if self.keeper:
            return
        qcluster = [sys.executable, "-E", "-m", "config.server.qcluster", preloading]
        variables = {"Q_CLUSTER_NAME": self.name, MARK: f"{settings.DATA_DIR}|{self.name}"}
        self.keeper = subprocess.Popen(
            tied(qcluster),
            cwd=ROOT,
            env=_proxy_variables() | own_environment() | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        self.last_words.clear()
        threading.Thread(target=self._listen, args=[self.keeper.stderr], daemon=True).start()

    def _listen(self, stderr: IO[bytes]) -> None:
        """A cluster that dies before it has set up logging gives the cause nowhere else."""
        with stderr:
            for line in stderr:
                self.last_words.append(line)

    def _drop_crashing_jobs(self) -> None:
        """Which job killed its worker is not known. A loop or schedule finds the work of each again."""
        taken = list(OrmQ.objects.filter(key=self.name, lock__gt=timezone.now()))
        self.crashes = Counter({job.pk: self.crashes[job.pk] + 1 for job in taken})
        for job in taken:
            if self.crashes[job.pk] >= MOST_CRASHES:
                logger.error("Dropped the job %s, under way in %d crashes", job.func(), MOST_CRASHES)
                job.delete()

    def _is_damaged(self) -> bool:
        """A killed process may hold a lock of the cluster's inner queues, and block its replacement."""
        if self.keeper and not self.damaged_at:
            self.members = self.members or self._find_members(self.keeper.pid)
            if self.keeper.poll() is not None or not all(map(is_running, self.members)):
                self.damaged_at = time.monotonic()
        return self.damaged_at is not None

    def _find_members(self, keeper: int) -> list[psutil.Process]:
        """The sentinel with its workers, pusher and monitor, once it has started them all."""
        for process in descendants(keeper):
            with suppress(psutil.Error):
                if len(children := process.children()) >= self.workers + 2:
                    return [process, *children]
        return []

    def _retire(self) -> None:
        """Once its processes have been ended."""
        if self.keeper:
            self.keeper.kill()
            self.keeper.wait()
        self.keeper, self.members, self.damaged_at = None, [], None
        self.release_jobs()

    def release_jobs(self) -> None:
        """Jobs that an ended cluster had taken would otherwise wait out django-q2's `retry`."""
        now = timezone.now()
        OrmQ.objects.filter(key=self.name, lock__gt=now).update(lock=now)


def _proxy_variables() -> dict[str, str]:
    """django-q2 forks its workers, and on macOS a forked process can crash when it asks for these."""
    if sys.platform != "darwin":
        return {}
    proxies = {"no": "localhost,127.0.0.1,::1"} | getproxies()
    return {f"{scheme}_proxy": address for scheme, address in proxies.items()}


def marked_processes(cluster_name: str = "") -> list[psutil.Process]:
    """The processes of one or all of this data folder's clusters, whoever their parent is by now."""
    found = []
    for process in psutil.process_iter(["environ"]):
        folder, _, name = (process.info["environ"] or {}).get(MARK, "").rpartition("|")
        if folder == str(settings.DATA_DIR) and cluster_name in ("", name) and process.pid != os.getpid():
            found.append(process)
    return found


_lock = threading.RLock()


@cache
def _clusters() -> list[Cluster]:
    """The main one, then the lanes. Those queue in the database, which can tell how many jobs are running."""
    options = settings.Q_CLUSTER
    clusters = [Cluster(options["name"], get_broker(), options["workers"])]
    for name, lane in options["ALT_CLUSTERS"].items():
        clusters.append(Cluster(name, ORM(name), lane["workers"], FINISHING_SECONDS))
    end_processes(marked_processes())  # of a server that was killed together with its keepers
    for cluster in clusters:
        cluster.release_jobs()
    return clusters


def tend_clusters() -> None:
    """One of the web process's loops."""
    with _lock:
        clusters = _clusters()
        queued = set(OrmQ.objects.values_list("key", flat=True).distinct())
        for cluster in clusters:
            if cluster.keeper or cluster.name in queued or not isinstance(cluster.broker, ORM):
                cluster.tend()


def end_children() -> None:
    """As the web process ends. The lock stays taken, or a loop would take this for a cluster's crash."""
    _lock.acquire(timeout=RESTART_SECONDS)
    end_descendants(os.getpid())


def prepare_lane(function: str) -> Cluster | None:
    """From the web process, have a lane with a free worker running for this job, which is about to come."""
    with _lock:
        lane = next((lane for lane in _clusters()[1:] if lane.has_free_worker()), None)
        if lane:
            lane.wake(preloading=function.rpartition(".")[0])
        return lane


def run_promptly(function: str, *ids: int | str, seconds: int) -> None:
    """From the web process, start a job that no other can hold up, and that may take so many seconds.

    If every worker of every lane is taken, the job is not queued: the caller's claim lapses, and it retries.
    A retry adds nothing while the job still waits, or a lane that is slow to start would wake all the others.
    """
    with _lock:
        if any(lane.will_run(function, ids) for lane in _clusters()[1:]):
            return
        if lane := prepare_lane(function):
            async_task(function, *ids, broker=lane.broker, timeout=seconds)
        else:
            logger.warning("Every worker is taken, so %s has to wait", function)
