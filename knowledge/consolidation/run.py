"""One consolidation: notice facts in conversations, file the captures, then let the model catch up."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from math import inf

from django.db.models import Count, F, Max, QuerySet
from django.utils import timezone

from config.database.engines import is_outage
from knowledge.consolidation import consulting
from knowledge.consolidation.analysis import Analysis, analyse
from knowledge.consolidation.candidates import refresh_keys
from knowledge.consolidation.extraction import extract_batch
from knowledge.consolidation.filing import file_captures
from knowledge.consolidation.lease import Turn, writing
from knowledge.consolidation.revisiting import revisit_batch
from knowledge.language.llm.model import Model, is_worth_retrying
from knowledge.language.usage import HEURISTIC, uses_model
from knowledge.models import Capture, Consolidation, Event, Fact

logger = logging.getLogger(__name__)

BATCH = 50  # on SQLite, hooks wait while one is filed
POLL_SECONDS = 0.1


class BusyError(Exception):
    """Another run held the lease for as long as this one would wait."""


class OutOfTimeError(Exception):
    """What was filed stays filed, and the rest still waits."""


def consolidate(
    *,
    trigger: str = "manual",
    use_model: bool = True,
    on_batch: Callable[[int], object] | None = None,
    wait_seconds: float = inf,
    work_seconds: float = inf,
) -> Consolidation | None:
    """Return once every earlier capture is consolidated, by this run or another. None if this did nothing.

    Without `use_model`, conversations and the model's view of the new facts are left to a later run.
    """
    run = _Run(trigger, use_model, on_batch)
    started = time.monotonic()
    try:
        while step := run.next_step():
            if time.monotonic() - started > work_seconds:
                raise OutOfTimeError
            if run.turn.take():
                step()
            elif step == run.revisit:
                break
            elif time.monotonic() - started > wait_seconds:
                raise BusyError
            else:
                time.sleep(POLL_SECONDS)
    finally:
        run.finish()
    return run.record


class _Run:
    def __init__(self, trigger: str, use_model: bool, on_batch: Callable[[int], object] | None) -> None:
        self.trigger, self.on_batch = trigger, on_batch
        self.turn = Turn()
        self.model = Model(enabled=use_model, before_call=self.turn.take)
        self.record: Consolidation | None = None
        self.summaries: list[str] = []
        self.may_revisit = self.model.is_available and (trigger == "manual" or is_worth_retrying())
        # Bounded by what is there now, so that busy writers cannot keep the caller waiting for ever.
        last_event = (use_model and Event.objects.aggregate(last=Max("pk"))["last"]) or 0
        self.events = Event.objects.filter(awaits_extraction=True, pk__lte=last_event)
        self.last_capture: int | None = None

    def next_step(self) -> Callable[[], None] | None:
        if self.events.exists():
            return self.extract
        if self.last_capture is None:
            self.last_capture = Capture.objects.aggregate(last=Max("pk"))["last"] or 0
        if Capture.objects.filter(consolidated_at=None, pk__lte=self.last_capture).exists():
            return self.file
        if self.may_revisit and self.model.is_available and Fact.objects.filter(awaits_model=True).exists():
            return self.revisit
        return None

    def extract(self) -> None:
        extract_batch(self.events, self.model)

    def file(self) -> None:
        if refresh_keys():
            return
        waiting = Capture.objects.filter(consolidated_at=None, pk__lte=self.last_capture or 0).order_by("pk")
        captures = consulting.one_batch(list(waiting[:BATCH]), self.model)
        try:
            analysed = [(capture, analyse(capture)) for capture in captures]
            summary = consulting.consult([pair for pair in analysed if pair[0].use_model], self.model)
            self._store(analysed)
            self.summaries += filter(None, [summary])
        except Exception as error:
            if is_outage(error):
                raise  # a full disk or a lost database is no capture's fault
            logger.exception("A batch failed; filing its captures one by one")
            for capture in captures:
                self._file_alone(capture)
        if self.on_batch:
            self.on_batch(len(captures))

    def revisit(self) -> None:
        if refresh_keys():
            return
        if counts := revisit_batch(self.model):
            self._count(counts)
        self.may_revisit = False  # a backlog is spread over runs, so that it leaves calls for new facts

    def _file_alone(self, capture: Capture) -> None:
        try:
            self._store([(capture, analyse(capture))])
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Set aside the capture %s", capture.uid)
            Capture.objects.filter(pk=capture.pk, consolidated_at=None).update(
                consolidated_at=timezone.now(), error=type(error).__name__
            )

    def _store(self, analysed: list[tuple[Capture, Analysis]]) -> None:
        if analysed:
            record = self._record()
            with writing():
                self._count(
                    file_captures(analysed, run=record, revisit=uses_model() and not self.model.is_available)
                )

    def _record(self) -> Consolidation:
        self.record = self.record or Consolidation.objects.create(trigger=self.trigger)
        return self.record

    def _count(self, counts: Counter[str]) -> None:
        totals = {name: F(name) + count for name, count in counts.items() if name != "revisited"}
        Consolidation.objects.filter(pk=self._record().pk).update(**totals)

    def finish(self) -> None:
        self.turn.release()
        if self.record:
            record = self._record()
            record.refresh_from_db()
            record.provider = self.model.name if self.model.has_answered else HEURISTIC
            record.fallback_reason = self.model.failure
            record.summary = " ".join(self.summaries)[:2000] or summarise(record.captures.all())
            record.finished_at = timezone.now()
            record.save(update_fields=["provider", "fallback_reason", "summary", "finished_at"])


def summarise(captures: QuerySet[Capture]) -> str:
    """Counts only: a quoted fact would stay in the briefing after it was corrected."""
    new = captures.filter(uid=F("fact__uid")).values_list("domain").annotate(count=Count("pk"))
    by_domain = dict(new.order_by("-count", "domain"))
    learned = sum(by_domain.values())
    repeated = captures.count() - learned
    sentences = []
    if learned:
        domains = ", ".join(f"{domain} ({count})" for domain, count in list(by_domain.items())[:8])
        sentences.append(f"Learned {learned} fact{'s' * (learned != 1)}: {domains}.")
    if repeated:
        sentences.append(f"Heard {repeated} again.")
    return " ".join(sentences)
