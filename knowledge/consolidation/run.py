"""One consolidation: file the captures, learn from conversations, then let the model catch up."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from math import inf
from typing import NamedTuple

from django.db.models import Count, F, Max, Q, QuerySet
from django.utils import timezone

from config.database.engines import is_outage
from config.privacy.phrases import Erased
from config.privacy.places import in_batches
from knowledge.consolidation.candidates import Claims, refresh_keys
from knowledge.consolidation.conversations import Reading
from knowledge.consolidation.filing import Analysed, by_the_rules, file_captures, refile
from knowledge.consolidation.lease import LeaseHolder, writing
from knowledge.language.meaning import HEURISTIC, Analysis, ProviderError
from knowledge.language.reader import (
    Model,
    check_cap,
    has_calls_to_spare,
    has_model,
    provider_for,
    sort_claims,
)
from knowledge.models import Capture, Consolidation, Event, Fact, Session

logger = logging.getLogger(__name__)

BATCH = 50  # on SQLite, hooks wait while one is filed
POLL_SECONDS = 0.1
# One conversation may be too much for a model. After this many failures in a row, the model is at fault.
MOST_FAILURES = 2
# The client of a conversation that names none. No assistant is known to have seen it.
UNKNOWN = "unknown"

Listener = Callable[[str], object]


class BusyError(Exception):
    """Another run held the lease for as long as this one would wait."""


class OutOfTimeError(Exception):
    """What was filed stays filed, and the rest still waits."""


class Learned(NamedTuple):
    facts: int
    unread: int  # conversations that wait for the model
    reason: str  # why they do


def consolidate(
    *,
    trigger: str = "manual",
    use_model: bool = True,
    on_batch: Callable[[int], object] | None = None,
    wait_seconds: float = inf,
    work_seconds: float = inf,
) -> Consolidation | None:
    """Return once every earlier capture is consolidated, by this run or another. None if this did nothing.

    Asked for by hand, it reads every conversation that has something new, and otherwise those that are over.
    Without `use_model`, conversations and the model's view of the new facts are left to a later run.
    """
    due = Q(due_at__isnull=False) if trigger == "manual" else Q(due_at__lte=timezone.now())
    run = _Run(trigger, due, use_model=use_model, on_batch=on_batch)
    return run.complete(wait_seconds, work_seconds)


def read_imported(session_ids: Sequence[str], *, on_read: Callable[[], object], on_wait: Listener) -> Learned:
    """Learn from these conversations, which are otherwise only searchable. A rate limit is waited out."""
    unread, now = Session.objects.filter(summarised_through__lt=F("last_sequence")), timezone.now()
    batches = [unread.filter(uid__in=batch) for batch in in_batches(session_ids)]
    for batch in batches:
        Event.objects.filter(Event.TYPED, session__in=batch).update(awaits_extraction=True)
        batch.update(due_at=now)
    run = _Run("import", Q(due_at=now), on_read=on_read, on_wait=on_wait)
    record = run.complete()
    waiting = sum(batch.exclude(due_at=None).count() for batch in batches)
    return Learned(record.facts_graduated if record else 0, waiting, run.failure)


class _Run:
    def __init__(
        self,
        trigger: str,
        due: Q,
        *,
        use_model: bool = True,
        on_batch: Callable[[int], object] | None = None,
        on_read: Callable[[], object] = lambda: None,
        on_wait: Listener | None = None,
    ) -> None:
        self.trigger, self.use_model = trigger, use_model
        self.on_batch, self.on_read, self.on_wait = on_batch, on_read, on_wait
        self.lease = LeaseHolder()
        self.has_model = cache(has_model)
        self.provider, self.failure = HEURISTIC, ""
        self.failures: Counter[str] = Counter()  # in a row, by client
        self.record: Consolidation | None = None
        self.summaries: list[str] = []
        self.may_revisit = use_model and (trigger == "manual" or has_calls_to_spare())
        # Bounded by what is there now, so that busy writers cannot keep the caller waiting for ever.
        last_capture = Capture.objects.aggregate(last=Max("pk"))["last"] or 0
        self.captures = Capture.objects.filter(consolidated_at=None, pk__lte=last_capture).order_by("pk")
        self.due = Session.objects.filter(due)
        unseen = Event.objects.filter(awaits_extraction=True).values("session")
        waiting = Session.objects.filter(due | Q(pk__in=unseen)).order_by("due_at", "last_activity_at")
        self.conversations = list(waiting.values_list("pk", flat=True)) if use_model else []

    def complete(self, wait_seconds: float = inf, work_seconds: float = inf) -> Consolidation | None:
        started = time.monotonic()
        try:
            while step := self.next_step():
                if time.monotonic() - started > work_seconds:
                    raise OutOfTimeError
                if self.lease.take():
                    if not refresh_keys():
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
        if self.captures.exists():
            return self.file
        if self.conversations:
            return self.learn
        if self.may_revisit and Fact.objects.filter(awaits_model=True).exists():
            return self.revisit
        return None

    def file(self) -> None:
        """File a batch of captures, with a model if they have one and by the rules if not."""
        captures = self._next_batch()
        try:
            is_for_a_model = bool(captures) and self._reader_of(captures[0]) is not None
            if is_for_a_model and _needs_model(captures) and (analyses := self._sort(captures)):
                captures = captures[: len(analyses)]
                self._store(list(zip(captures, analyses, strict=True)))
            else:
                self._store(by_the_rules(captures))
        except Exception as error:
            if is_outage(error):
                raise  # a full disk or a lost database is no capture's fault
            logger.exception("A batch failed; filing its captures one by one")
            for capture in captures:
                self._file_alone(capture)
        if self.on_batch:
            self.on_batch(len(captures))

    def learn(self) -> None:
        key = self.conversations.pop(0)
        is_due = self.due.filter(pk=key).exists()
        if (session := Session.objects.filter(pk=key).first()) is None:
            return
        try:
            self._count(self._learn_from(session, is_due=is_due))
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Could not learn from the conversation %s", session.uid)
            session.events.filter(awaits_extraction=True).update(awaits_extraction=False)
            session.postpone(type(error).__name__, had_its_turn=True)
        self.on_read()

    def revisit(self) -> None:
        """Put to a model some facts that the rules filed while it was away."""
        self.may_revisit = False  # a backlog is spread over runs, so that it leaves calls for new facts
        waiting = Fact.objects.filter(awaits_model=True).order_by("pk")
        for client in set(waiting.values_list("client", flat=True)[:BATCH]):
            facts = list(waiting.filter(client=client)[:BATCH])
            if not self.has_model(client):
                waiting.filter(client=client).update(awaits_model=False)
            elif facts and (analyses := self._sort(facts)):
                with writing():
                    self._count(refile(list(zip(facts, analyses, strict=False))))

    def _next_batch(self) -> list[Capture]:
        """The oldest captures, as far as they are for the same reader."""
        runs = groupby(self.captures[:BATCH], self._reader_of)
        return next((list(captures) for _reader, captures in runs), [])

    def _reader_of(self, capture: Capture) -> str | None:
        """The client whose model sorts it, or None for the rules."""
        is_wanted = self.use_model and capture.use_model
        return capture.client if is_wanted and self.has_model(capture.client) else None

    def _learn_from(self, session: Session, *, is_due: bool) -> Counter[str]:
        reading, client = Reading(session, self._record), session.client or UNKNOWN
        has_reader = has_model(client, session.uid)
        reading.skim(requested_only=has_reader)
        if is_due and not (has_reader and reading.is_worth_a_call):
            reading.finish()
        elif is_due:
            gets_a_turn = self.failures[client] < MOST_FAILURES
            try:
                model = self._model(client, session.uid)
                reading.read(model)
                self.provider, self.failures[client] = model.name, 0
            except ProviderError as error:
                self.failure = str(error)
                self.failures[client] += 1
                reading.postpone(self.failure, had_its_turn=gets_a_turn)
        return reading.counts

    def _model(self, client: str, session_id: str = "") -> Model:
        if self.failures[client] >= MOST_FAILURES:
            raise ProviderError(self.failure)
        provider = provider_for(client, session_id)
        check_cap()
        return Model(provider, before_call=self.lease.take, on_wait=self.on_wait)

    def _sort(self, tellings: Sequence[Capture | Fact]) -> list[Analysis]:
        """What the model makes of as many as it takes at once. Nothing if it fails."""
        claims, client = Claims(tellings), tellings[0].client
        batch = [
            claims.of(one, one.captures.order_by("pk").first() if isinstance(one, Fact) else None)
            for one in tellings
        ]
        try:
            model = self._model(client)
            analyses, summary = sort_claims(model, batch, claims.related_to(batch))
        except ProviderError as error:
            self.failure, self.failures[client] = str(error), MOST_FAILURES
            return []
        self.provider = model.name
        self.summaries += filter(None, [summary])
        return analyses

    def _file_alone(self, capture: Capture) -> None:
        try:
            self._store(by_the_rules([capture]))
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("Set aside the capture %s", capture.uid)
            Capture.objects.filter(pk=capture.pk, consolidated_at=None).update(
                consolidated_at=timezone.now(), error=type(error).__name__
            )

    def _store(self, analysed: Analysed) -> None:
        if analysed:
            record = self._record()
            with writing():
                self._count(file_captures(analysed, run=record))

    def _record(self) -> Consolidation:
        self.record = self.record or Consolidation.objects.create(trigger=self.trigger)
        return self.record

    def _count(self, counts: Counter[str]) -> None:
        if counts:
            totals = {name: F(name) + count for name, count in counts.items()}
            Consolidation.objects.filter(pk=self._record().pk).update(**totals)

    def finish(self) -> None:
        self.lease.release()
        if self.record or (self.failure and self.trigger == "manual"):
            record = self._record()
            record.refresh_from_db()
            record.provider, record.fallback_reason = self.provider, self.failure
            written = Erased().blank(" ".join(self.summaries), record.started_at)
            record.summary = written[:2000] or summarise(record.captures.all())
            record.finished_at = timezone.now()
            record.save(update_fields=["provider", "fallback_reason", "summary", "finished_at"])


def _needs_model(captures: Sequence[Capture]) -> bool:
    """A capture with the very words of an active fact does not."""
    same = Fact.objects.filter(
        content_hash__in=[capture.content_hash for capture in captures], retired_at=None
    )
    held = set(same.values_list("project", "content_hash"))
    return any(
        capture.use_model and (capture.project_id, capture.content_hash) not in held for capture in captures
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
