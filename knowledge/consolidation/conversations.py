"""Learning from a conversation: by the rules at every chance, and by a model once it is over."""

from collections import Counter
from collections.abc import Callable, Iterable

from django.utils import timezone

from config.models import Tombstone
from config.privacy.phrases import Erased
from knowledge.consolidation.candidates import Claims
from knowledge.consolidation.certain import Recurrence, plain_sayings
from knowledge.consolidation.digest import catch_up, make_digest
from knowledge.consolidation.drafts import Draft, Source
from knowledge.consolidation.filing import file_captures
from knowledge.consolidation.findings import as_claims, checked, known_facts
from knowledge.consolidation.lease import writing
from knowledge.language.meaning import HEURISTIC
from knowledge.language.reader import Model, analyse, read_digest
from knowledge.models import Citation, Consolidation, Event, Session
from knowledge.options import current


class Reading:
    """One look at a conversation. `record` gives the consolidation that its facts are counted in."""

    def __init__(self, session: Session, record: Callable[[], Consolidation]) -> None:
        self.session, self._record = session, record
        self._transcript = catch_up(session)
        self._source = Source(session)
        self.counts: Counter[str] = Counter()
        self.gives_facts = current().extraction.enabled and session.may_teach

    def skim(self, *, requested_only: bool) -> None:
        """Keep what is certain in the messages that the rules have not seen."""
        unseen = self.session.events.filter(awaits_extraction=True, sequence__lte=self.session.last_sequence)
        self._keep_certain(
            list(unseen.filter(Event.TYPED).order_by("occurred_at")), requested_only=requested_only
        )
        unseen.update(awaits_extraction=False)

    def read(self, model: Model) -> None:
        """One call gives the handoff and the facts. If it raises a ProviderError, nothing has changed."""
        session, digest = self.session, make_digest(self.session, self._transcript)
        if not (digest.entries and session.may_teach):
            return self.finish()
        known = known_facts(self._source, digest)
        digest = digest._replace(said_before=Recurrence(self._source).said_before(self._unread()))
        began = timezone.now()
        outcome = read_digest(model, digest, as_claims(known))
        with writing():
            # The answer may put words that were erased meanwhile in a way that no search finds.
            if Tombstone.objects.filter(erased_at__range=(began, timezone.now())).exists():
                return None
            if self.gives_facts:
                self._file(checked(self._source, outcome, digest, known), decided_by=model.name)
            handoff = "\n".join(outcome.handoff)
            Session.objects.filter(pk=session.pk).update(
                summary=handoff, summarised_through=session.last_sequence
            )
            return self.finish()

    def finish(self) -> None:
        """It is due no longer, unless more was said meanwhile."""
        row = Session.objects.filter(pk=self.session.pk)
        row.update(waits_because="")
        row.filter(last_sequence=self.session.last_sequence).update(due_at=None)

    def postpone(self, reason: str) -> None:
        """The rules keep what is certain, and the conversation waits for the model."""
        self._keep_certain(self._unread(), requested_only=False)
        self.session.postpone(reason)

    def _unread(self) -> list[Event]:
        new = self.session.events.filter(Event.TYPED, sequence__gt=self.session.summarised_through)
        return list(new.order_by("occurred_at"))

    def _keep_certain(self, messages: list[Event], *, requested_only: bool) -> None:
        if not (messages and self.gives_facts):
            return
        self._file(plain_sayings(self._source, messages, requested_only=requested_only))
        if not requested_only:
            self._file(Recurrence(self._source).drafts(messages))

    def _file(self, drafts: Iterable[Draft], *, decided_by: str = HEURISTIC) -> None:
        if not (drafts := list(drafts)):
            return
        record = self._record()
        with writing():
            erased = Erased()
            cited = set(
                Event.objects.filter(pk__in=[one.event_id for one in drafts]).values_list("pk", flat=True)
            )
            analysed, claims = [], Claims(draft.capture for draft in drafts)
            for draft in drafts:
                capture = draft.capture
                is_gone = draft.event_id is not None and draft.event_id not in cited
                if is_gone or any(
                    erased.holds(text, capture.occurred_at) for text in (capture.content, capture.quote)
                ):
                    continue
                capture.save()
                if draft.event_id:
                    Citation.objects.create(capture=capture, event_id=draft.event_id)
                analysis = analyse(claims.of(capture))
                analysis.verdicts, analysis.decided_by = draft.verdicts, decided_by
                analysed.append((capture, analysis))
            self.counts += file_captures(analysed, run=record)
