"""Learning from a conversation: by the rules at every chance, and by a model once it is over."""

from collections import Counter
from collections.abc import Callable, Iterable

from django.utils import timezone
from django.utils.functional import cached_property

from config.models import Tombstone
from config.privacy.phrases import Erased
from knowledge.consolidation.candidates import Claims
from knowledge.consolidation.certain import Recurrence, plain_sayings
from knowledge.consolidation.digest import catch_up, make_digest
from knowledge.consolidation.drafts import Draft, Source
from knowledge.consolidation.filing import file_captures
from knowledge.consolidation.findings import as_claims, checked, known_facts
from knowledge.consolidation.lease import writing
from knowledge.language.meaning import HEURISTIC, Digest
from knowledge.language.reader import Model, analyse, read_digest
from knowledge.models import Consolidation, Event, Session
from knowledge.options import current


class Reading:
    """One look at a conversation. `record` gives the consolidation that its facts are counted in."""

    def __init__(self, session: Session, record: Callable[[], Consolidation]) -> None:
        self.session, self._record = session, record
        self._began = timezone.now()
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

    @cached_property
    def _digest(self) -> Digest:
        return make_digest(self.session, self._transcript)

    @property
    def is_worth_a_call(self) -> bool:
        """A script's run is not, nor a nudge that nobody answered."""
        return self.session.may_teach and self._digest.has_substance

    def read(self, model: Model) -> None:
        """One call gives the handoff and the facts. If it raises a ProviderError, nothing has changed."""
        digest = self._digest._replace(said_before=Recurrence(self._source).said_before(self._unread()))
        known = known_facts(self._source, digest)
        outcome = read_digest(model, digest, as_claims(known))
        with writing():
            if self._claim(handoff="\n".join(outcome.handoff)):
                if self.gives_facts:
                    self._file(checked(self._source, outcome, digest, known), decided_by=model.name)
                self.finish()

    def _claim(self, *, handoff: str) -> bool:
        """Mark it as read, unless another run has done so or something was erased meanwhile.

        The answer may put the erased words in a way that no search finds, so it is then read afresh.
        """
        if Tombstone.objects.filter(erased_at__range=(self._began, timezone.now())).exists():
            return False
        session = self.session
        unread = Session.objects.filter(pk=session.pk, summarised_through=session.summarised_through)
        return bool(unread.update(summary=handoff, summarised_through=session.last_sequence))

    def finish(self) -> None:
        """It is due no longer, unless more was said meanwhile."""
        row = Session.objects.filter(pk=self.session.pk)
        row.update(waits_because="")
        row.filter(last_sequence=self.session.last_sequence).update(due_at=None)

    def postpone(self, reason: str, *, had_its_turn: bool) -> None:
        """The rules keep what is certain, and the conversation waits for the model."""
        self._keep_certain(self._unread(), requested_only=False)
        self.session.postpone(reason, had_its_turn=had_its_turn)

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
            analysed, claims = [], Claims(draft.capture for draft in drafts)
            erased = Erased()
            for draft in drafts:
                if draft.is_stale(erased):
                    continue
                draft.save()
                analysis = analyse(claims.of(draft.capture))
                analysis.verdicts, analysis.decided_by = draft.verdicts, decided_by
                analysed.append((draft.capture, analysis))
            self.counts += file_captures(analysed, run=record)
