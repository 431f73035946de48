"""One consolidation: notice facts in conversations, file the captures, then let the model catch up."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from math import inf
from typing import NamedTuple, TypeVar

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from config.database.engines import is_outage
from config.privacy.phrases import Erased
from knowledge.consolidation.candidates import Claims, refresh_keys
from knowledge.consolidation.extraction import BATCH as MESSAGES
from knowledge.consolidation.extraction import extract_batch
from knowledge.consolidation.filing import file_captures, refile
from knowledge.consolidation.lease import Turn, writing
from knowledge.language.meaning import HEURISTIC, Reading
from knowledge.language.reader import ModelReader, Reader, RulesReader, is_worth_asking
from knowledge.language.usage import ProviderError, uses_model
from knowledge.models import Capture, Citation, Consolidation, Event, Fact

logger = logging.getLogger(__name__)

BATCH = 50  # on SQLite, hooks wait while one is filed
POLL_SECONDS = 0.1

Result = TypeVar("Result")
Listener = Callable[[str], object]


class BusyError(Exception):
    """Another run held the lease for as long as this one would wait."""


class OutOfTimeError(Exception):
    """What was filed stays filed, and the rest still waits."""


class Extracted(NamedTuple):
    facts: int
    unread: int  # messages that are left for another time
    reason: str  # why the model stopped, if it did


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
    return _Run(trigger, use_model, on_batch).complete(wait_seconds, work_seconds)


def extract_imported(
    event_ids: Sequence[str], *, on_batch: Callable[[int], object], on_wait: Listener
) -> Extracted:
    """Learn facts from these messages. The rules do not stand in for a model here: a rate limit is waited
    out, and any other failure leaves the rest unread, for the next call to begin with.
    """
    run, left = _Run("import", True, on_batch, on_wait), 0
    reader = run.model or run.rules
    # A model reads what the rules have read, but not the other way round.
    not_yet = Q(extracted_by=None) | (Q(extracted_by=HEURISTIC) if run.model else Q())
    for start in range(0, len(event_ids), MESSAGES):
        unread = Event.objects.filter(uid__in=event_ids[start : start + MESSAGES], role=Event.Role.USER)
        unread = unread.filter(not_yet, ~Exists(Citation.objects.filter(event=OuterRef("pk"))))
        while not run.failure and unread.exists():
            try:
                extract_batch(unread, reader)
            except ProviderError as error:
                run.give_up_model(error)
        left += unread.count()
    record = run.complete()
    return Extracted(record.facts_graduated if record else 0, left, run.failure)


class _Run:
    def __init__(
        self,
        trigger: str,
        use_model: bool,
        on_batch: Callable[[int], object] | None,
        on_wait: Listener | None = None,
    ) -> None:
        self.trigger, self.on_batch = trigger, on_batch
        self.turn = Turn()
        self.rules = RulesReader(_likeness)
        self.model: Reader | None = None
        if use_model and uses_model():
            self.model = ModelReader(before_call=self.turn.take, on_wait=on_wait)
        self.provider, self.failure = HEURISTIC, ""
        self.record: Consolidation | None = None
        self.summaries: list[str] = []
        self.may_revisit = bool(self.model) and (trigger == "manual" or is_worth_asking())
        # Bounded by what is there now, so that busy writers cannot keep the caller waiting for ever.
        last_event = (use_model and Event.objects.aggregate(last=Max("pk"))["last"]) or 0
        self.events = Event.objects.filter(awaits_extraction=True, pk__lte=last_event)
        self.last_capture: int | None = None

    def complete(self, wait_seconds: float = inf, work_seconds: float = inf) -> Consolidation | None:
        started = time.monotonic()
        try:
            while step := self.next_step():
                if time.monotonic() - started > work_seconds:
                    raise OutOfTimeError
                if self.turn.take():
                    step()
                elif step == self.revisit:
                    break
                elif time.monotonic() - started > wait_seconds:
                    raise BusyError
                else:
                    time.sleep(POLL_SECONDS)
        finally:
            self.finish()
        return self.record

    def next_step(self) -> Callable[[], None] | None:
        if self.events.exists():
            return self.extract
        if self.last_capture is None:
            self.last_capture = Capture.objects.aggregate(last=Max("pk"))["last"] or 0
        if Capture.objects.filter(consolidated_at=None, pk__lte=self.last_capture).exists():
            return self.file
        if self.may_revisit and self.model and Fact.objects.filter(awaits_model=True).exists():
            return self.revisit
        return None

    def extract(self) -> None:
        self._with_a_reader(lambda reader: extract_batch(self.events, reader))

    def file(self) -> None:
        if refresh_keys():
            return
        waiting = Capture.objects.filter(consolidated_at=None, pk__lte=self.last_capture or 0).order_by("pk")
        captures = list(waiting[:BATCH])
        if self.model and captures:  # an import's captures are kept apart from those that the model reads
            captures = list(takewhile(lambda one: one.use_model == captures[0].use_model, captures))
        try:
            if self.model and _needs_model(captures):
                reading = self._with_a_reader(lambda reader: self._read(captures, reader))
            else:
                reading = self._read(captures, self.rules)
            captures = captures[: len(reading.analyses)]
            self._store(captures, reading)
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
        self.may_revisit = False  # a backlog is spread over runs, so that it leaves calls for new facts
        facts = list(Fact.objects.filter(awaits_model=True).order_by("pk")[:BATCH])
        reading = self._with_a_reader(lambda reader: self._read(facts, reader))
        if self.model and facts:
            with writing():
                counts = refile(list(zip(facts, reading.analyses, strict=False)))
            self._count(counts)

    def give_up_model(self, error: ProviderError) -> None:
        self.model, self.failure = None, str(error)

    def _with_a_reader(self, step: Callable[[Reader], Result]) -> Result:
        """After one failure of the model, the rules stand in for the rest of the run."""
        if self.model:
            try:
                return step(self.model)
            except ProviderError as error:
                self.give_up_model(error)
        return step(self.rules)

    def _read(self, tellings: Sequence[Capture | Fact], reader: Reader) -> Reading:
        if not tellings:  # another process filed or erased them
            return Reading([])
        claims = Claims(tellings)
        batch = [
            claims.of(one, one.captures.order_by("pk").first() if isinstance(one, Fact) else None)
            for one in tellings
        ]
        reading = reader.analyse(batch, claims.related_to(batch, background=reader is self.model))
        if reader is self.model:
            self.provider = reader.name
        return reading

    def _file_alone(self, capture: Capture) -> None:
        try:
            self._store([capture], self._read([capture], self.rules))
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Set aside the capture %s", capture.uid)
            Capture.objects.filter(pk=capture.pk, consolidated_at=None).update(
                consolidated_at=timezone.now(), error=type(error).__name__
            )

    def _store(self, captures: Sequence[Capture], reading: Reading) -> None:
        if captures:
            record = self._record()
            with writing():
                self._count(file_captures(list(zip(captures, reading.analyses, strict=True)), run=record))
            self.summaries += filter(None, [reading.summary])

    def _record(self) -> Consolidation:
        self.record = self.record or Consolidation.objects.create(trigger=self.trigger)
        return self.record

    def _count(self, counts: Counter[str]) -> None:
        totals = {name: F(name) + count for name, count in counts.items()}
        Consolidation.objects.filter(pk=self._record().pk).update(**totals)

    def finish(self) -> None:
        self.turn.release()
        if self.record:
            record = self._record()
            record.refresh_from_db()
            record.provider, record.fallback_reason = self.provider, self.failure
            written = Erased().blank(" ".join(self.summaries), record.started_at)
            record.summary = written[:2000] or summarise(record.captures.all())
            record.finished_at = timezone.now()
            record.save(update_fields=["provider", "fallback_reason", "summary", "finished_at"])


def _likeness(pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    from knowledge.search.likeness import likeness  # a worker that compares nothing stays small

    return likeness(pairs)


def _needs_model(captures: Sequence[Capture]) -> bool:
    """A capture with the very words of an active fact does not."""
    same = Fact.objects.filter(
        content_hash__in=[capture.content_hash for capture in captures], retired_at=None
    )
    held = set(same.values_list("project", "content_hash"))
    return any(
        capture.use_model and (capture.project, capture.content_hash) not in held for capture in captures
    )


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
