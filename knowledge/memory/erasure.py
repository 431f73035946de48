"""Knowledge's part in erasing: facts with their sources, messages, conversations and projects."""

from collections.abc import Iterable
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from config.accounts.grants import OWNER
from config.errors import NotFoundError
from config.models import Checkout
from config.privacy.erasing import Keeper, Paraphrase, Place, Plan
from config.privacy.phrases import DISTINCTIVE, ERASED, Erased, Phrases
from config.privacy.places import Table, in_batches, tables, texts_with
from knowledge.consolidation.lease import writing
from knowledge.memory.history import find_telling, versions
from knowledge.memory.near_copies import Statement
from knowledge.models import (
    Alias,
    Capture,
    ChangedFile,
    CheckKey,
    Citation,
    CommitReason,
    Consolidation,
    Entity,
    Event,
    Fact,
    FactFile,
    FollowedCheckout,
    Handover,
    Mention,
    OpenThread,
    Session,
)
from knowledge.search.index import forget
from knowledge.search.services import ranked_ids
from knowledge.text import content_hash, shorten

MOST_QUERIES, MOST_PARAPHRASES = 3, 8
# Lower than what search calls an answer, since a paraphrase that is missed stays in the store.
PARAPHRASE_CONFIDENCE = 0.3
TITLE_LENGTH = 80


class KnowledgeKeeper(Keeper):
    names = {
        Capture: gettext_lazy("facts as they were told"),
        OpenThread: gettext_lazy("open threads"),
        Handover: gettext_lazy("what conversations were given"),
    }

    def select(self, plan: Plan) -> None:
        plan.spared[Capture] |= _related(Capture, "pk", fact=plan.spared[Fact])
        plan.statements += [words for words in plan.wordings if Statement(words).is_telling]
        for statement in map(Statement, plan.statements):
            _select_by_quote(plan, statement)
        with writing():  # while erasing, this lock lasts until the commit
            for uid in plan.target.facts:
                _select_fact(plan, uid)
        for statement in map(Statement, list(plan.statements)):
            _select_near_copies(plan, statement)
        for uid in plan.target.messages:
            events = Event.objects.filter(uid=uid)
            if not events.exists():
                raise NotFoundError(_("No message has this id."), "message")
            _empty_messages(plan, events.values_list("pk", flat=True))
        if plan.target.project or plan.target.conversation:
            _select_conversations(plan)

    def follow(self, plan: Plan) -> None:
        if plan.redaction:
            _hash_again(plan)
        else:
            # A fact with a hole in it would mislead.
            plan.delete(Fact, plan.holding(Fact, "content"))
            plan.delete(Capture, plan.holding(Capture, "content"))
            plan.delete(OpenThread, plan.holding(OpenThread, "text"))
            _empty_replies(plan)
            _empty_restated(plan)
            _drop_quotes(plan)
            _drop_reasons(plan)
            _drop_summaries(plan)
            _find_reminded(plan)
            _find_prompted(plan)
        _drop_paths(plan)
        _drop_names(plan)
        for model in (Fact, Capture, Entity):
            plan.wholes += _related(model, "uid", pk=plan.deleted[model])

    def title_of(self, model: Table, key: Any) -> str:
        if model is Session:
            session = Session.objects.get(pk=key)
            prompts = session.events.filter(role=Event.Role.USER).order_by("sequence")
            opening = prompts.values_list("content", flat=True).first()
            return _dated(session.started_at, opening or _("(no message from you)"))
        if model is Handover:
            handover = Handover.objects.get(pk=key)
            return _dated(handover.given_at, handover.get_moment_display())
        return ""

    def other_places(self, plan: Plan) -> list[Place]:
        count = sum(len({*plan.deleted[model], *plan.holding(model, "content")}) for model in (Fact, Event))
        return [Place(_("Search index entries and vectors"), True, count, [])] if count else []

    def paraphrases(self, plan: Plan) -> list[Paraphrase]:
        if not (plan.target.words or plan.target.facts):
            return []
        named = Fact.objects.filter(uid__in=plan.target.facts)
        found: list[Any] = [version for fact in named for version in versions(OWNER, fact)]
        for query in plan.wordings[:MOST_QUERIES]:
            for model in (Fact, Event):
                ids = ranked_ids(model.objects.all(), query, limit=100, least=PARAPHRASE_CONFIDENCE)
                ids = [key for key in ids if not _is_decided(plan, model, key)][:MOST_PARAPHRASES]
                found += sorted(model.objects.filter(pk__in=ids), key=lambda row: ids.index(row.pk))
        return [
            Paraphrase("fact" if isinstance(row, Fact) else "message", row.uid, shorten(row.content, 300))
            for row in dict.fromkeys(found)
            if not _is_decided(plan, type(row), row.pk) and row.content != ERASED
        ]

    def shared_files(self) -> list[Path]:
        checkouts = (
            Checkout.objects.filter(is_local=True).values_list("path", flat=True).order_by("path").distinct()
        )
        return [file for path in checkouts for file in sorted(Path(path, ".familiar").rglob("*.md"))]

    def prepare(self, plan: Plan) -> None:
        for key in plan.deleted[Fact]:
            successor = Fact.objects.values_list("superseded_by", flat=True).get(pk=key)
            Fact.objects.filter(superseded_by=key).update(superseded_by=successor)
        # These would refuse the deletion of what they point to.
        for batch in in_batches(plan.deleted[Event]):
            Citation.objects.filter(event__in=batch).delete()
        for batch in in_batches(plan.deleted[Session]):
            for model in (Fact, Capture):
                model.objects.filter(session__in=batch).update(session=None)

    def finish(self, plan: Plan) -> None:
        forget()


def _dated(moment: datetime, text: str) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M} · {shorten(text, TITLE_LENGTH)}"


def _is_decided(plan: Plan, model: Table, key: int) -> bool:
    """Does the row go, lose the words or stay by the person's choice?"""
    is_settled = key in plan.deleted[model] or key in plan.spared[model]
    return is_settled or "content" in plan.changed[model].get(key, {})


def _pairs(model: Any, by: str, column: str, keys: Iterable[Any]) -> list[tuple[Any, Any]]:
    return [
        pair
        for batch in in_batches(keys)
        for pair in model.objects.filter(**{f"{by}__in": batch}).values_list(by, column)
    ]


def _related(model: Any, column: str, **among: Iterable[Any]) -> set[Any]:
    """A column's values in the rows that the one keyword picks, however many its keys are."""
    [(by, keys)] = among.items()
    return {value for _key, value in _pairs(model, by, column, keys) if value is not None}


def _select_fact(plan: Plan, uid: str) -> None:
    plan.wholes.append(uid)
    try:
        telling = find_telling(OWNER, uid)
    except NotFoundError:
        if Erased().has_id(uid):
            return
        raise NotFoundError(_("No fact has this id."), "fact") from None
    plan.statements.append(telling.content)
    _select_tellings(plan, telling)


def _select_tellings(plan: Plan, telling: Fact | Capture) -> None:
    """Select a fact, each time that it was told, and the messages that it was told in."""
    same = Q(content_hash=telling.content_hash, project=telling.project)
    captures = Capture.objects.filter(same | Q(fact__in=Fact.objects.filter(same)))
    _seek(plan, {telling.content, *captures.values_list("content", flat=True)})
    _empty_messages(plan, Citation.objects.filter(capture__in=captures).values_list("event", flat=True))
    plan.delete_all(Fact.objects.filter(same))
    plan.delete_all(captures)


def _select_by_quote(plan: Plan, statement: Statement) -> None:
    """Select the facts that rest on these words alone, however a model has put them."""
    if not statement.fragments:
        return
    holds_all = Q(*[("quote__icontains", fragment) for fragment in statement.fragments])
    for capture in Capture.objects.filter(holds_all).select_related("fact"):
        if Statement(capture.quote).terms == statement.terms and capture.pk not in plan.spared[Capture]:
            _select_tellings(plan, capture.fact or capture)


def _select_near_copies(plan: Plan, statement: Statement) -> None:
    """Select the facts that say the same in another order or form, and seek the sentences that do."""
    if not (fragments := statement.fragments):
        return
    holds_all = Q(*[("content__icontains", fragment) for fragment in fragments])
    alike: list[Fact | Capture] = [
        *Fact.objects.filter(holds_all),
        *Capture.objects.filter(holds_all, fact=None),
    ]
    other_facts = []
    for telling in alike:
        if statement.is_same_as(telling.content) and telling.pk not in plan.spared[type(telling)]:
            _select_tellings(plan, telling)
        else:
            other_facts.append(telling.content)
    settled = plan.earlier.settled if plan.earlier else {}
    sentences = {
        sentence
        for model in tables()
        if model not in (Fact, Capture) and statement.is_telling
        for text in texts_with(model, fragments, settled.get(model))
        for sentence in statement.restated_in(text)
    }
    # Seeking a sentence deletes the facts that hold it, and one about somebody else must stay.
    _seek(plan, (sentence for sentence in sentences if not _is_in_any(sentence, other_facts)))
    if plan.earlier:
        plan.wordings += [wording for wording in plan.earlier.wordings if wording not in plan.wordings]


def _is_in_any(sentence: str, texts: list[str]) -> bool:
    return Phrases([_bare(sentence) or sentence]).are_in(texts)


def _bare(sentence: str) -> str:
    return sentence.strip().rstrip(".!。！")


def _seek(plan: Plan, contents: Iterable[str]) -> None:
    """Seek these texts everywhere. One as short as "ok" would match by chance, so is only remembered."""
    for wording in sorted(set(map(_bare, contents))):
        (plan.wordings if len(wording.encode()) >= DISTINCTIVE else plan.wholes).append(wording)


def _empty_messages(plan: Plan, keys: Iterable[int]) -> None:
    keys = set(keys) - plan.spared[Event]
    plan.overwrite(Event, keys, content=ERASED, content_ref="", metadata={}, awaits_extraction=False)
    plan.wholes += _related(Event, "uid", pk=keys)
    for batch in in_batches(keys):
        said = Event.objects.filter(pk__in=batch).values_list("session__uid", "content")
        plan.emptied.update((conversation, text or "") for conversation, text in said)


def _select_conversations(plan: Plan) -> None:
    """Select a conversation, or all of a project's, and the facts that were told nowhere else."""
    sessions, own = Q(uid=plan.target.conversation), Q(pk=None)
    if plan.project:
        own = Q(project=plan.project)
        sessions |= own
        plan.delete_all(CommitReason.objects.filter(own))
        plan.delete_all(FollowedCheckout.objects.filter(own))
    chosen = Session.objects.filter(sessions)
    plan.conversations.update(chosen.values_list("uid", flat=True))
    # What the person said about themselves while in a project is no part of that project.
    told = own | Q(session__uid=plan.target.conversation)
    elsewhere = Capture.objects.exclude(told).exclude(fact=None).values("fact")
    facts = Fact.objects.filter(
        own | (Q(pk__in=Capture.objects.filter(told).values("fact")) | told) & ~Q(pk__in=elsewhere)
    )
    captures = Capture.objects.filter(told)
    going = captures.filter(Q(fact=None) | Q(fact__in=facts))
    contents = {*facts.values_list("content", flat=True), *going.values_list("content", flat=True)}
    plan.delete_all(facts)
    plan.delete_all(captures)
    plan.delete_all(chosen)
    # Another project may rightly know the same thing.
    staying = [
        text for key, text in Fact.objects.values_list("pk", "content") if key not in plan.deleted[Fact]
    ]
    staying += Capture.objects.filter(fact=None).exclude(told).values_list("content", flat=True)
    known = ["\n".join(staying)]
    _seek(plan, (text for text in contents if not _is_in_any(text, known)))


def _hash_again(plan: Plan) -> None:
    """Give the facts that lose a secret the hash of their new text."""
    model: Table
    for model in (Fact, Capture):
        for key in plan.holding(model, "content"):
            plan.overwrite(model, [key], content_hash=content_hash(plan.changed[model][key]["content"]))
    plan.overwrite(Fact, plan.holding(Fact, "content"), keys_edition=0)


def _empty_replies(plan: Plan) -> None:
    """Empty the direct reply to each message that told what is erased. It may restate that in any words."""
    if not (plan.target.words or plan.target.facts):
        return
    sources = _related(Citation, "event", capture=plan.deleted[Capture])
    statements = [Statement(text) for text in plan.statements]
    for batch in in_batches(plan.holding(Event, "content")):
        for prompt in Event.objects.filter(pk__in=batch, role=Event.Role.USER):
            if prompt.pk in sources or any(one.is_said_in(prompt.content or "") for one in statements):
                _empty_messages(plan, _replies_to(prompt))


def _replies_to(prompt: Event) -> list[int]:
    """The assistant's messages up to the person's next turn. Two prompts in a row share their replies."""
    later = Event.objects.filter(
        session=prompt.session_id, sequence__gt=prompt.sequence, event_type=Event.Type.MESSAGE
    ).order_by("sequence")
    replies = later.filter(role=Event.Role.ASSISTANT)
    if (first := replies.first()) is None:
        return []
    if next_turn := later.filter(role=Event.Role.USER, sequence__gt=first.sequence).first():
        replies = replies.filter(sequence__lt=next_turn.sequence)
    return list(replies.values_list("pk", flat=True))


def _empty_restated(plan: Plan) -> None:
    for conversation, text in plan.restated:
        replies = Event.objects.filter(session__uid=conversation, role=Event.Role.ASSISTANT)
        _empty_messages(plan, replies.filter(content__in=[text, text.strip()]).values_list("pk", flat=True))


def _drop_quotes(plan: Plan) -> None:
    """A quote is a copy of part of a message, so a fact that stays loses it when the message goes."""
    emptied = [key for key, values in plan.changed[Event].items() if values.get("content") == ERASED]
    captures = _related(Citation, "capture", event={*emptied, *plan.deleted[Event]})
    captures |= _related(Capture, "pk", session=plan.deleted[Session])
    quotes = _related(Capture, "quote", pk=captures) - {""}
    model: Table
    for model, keys in ((Capture, captures), (Fact, _related(Capture, "fact", pk=captures))):
        quoting = [key for key, quote in _pairs(model, "id", "quote", keys) if quote in quotes]
        plan.overwrite(model, quoting, quote="")


def _drop_paths(plan: Plan) -> None:
    """A path or a check's pattern with a hole in it matches nothing. It goes, with what is kept under it."""
    model: Table
    for model in (FactFile, CheckKey, ChangedFile, CommitReason, FollowedCheckout):
        plan.delete(model, plan.holding(model, "path", "stem", "key"))
    for model, column in product((Fact, Capture), ("files", "forbids_commands", "forbids_edits")):
        for key, patterns in _pairs(model, "id", column, plan.holding(model, column)):
            whole = [pattern for pattern in patterns if plan.rewrite(pattern) == pattern]
            plan.overwrite(model, [key], **{column: whole})


def _drop_reasons(plan: Plan) -> None:
    """The reason given for a correction speaks of both versions, so it goes with either."""
    versions = _related(Fact, "pk", superseded_by=plan.deleted[Fact])
    versions |= _related(Fact, "superseded_by", pk=plan.deleted[Fact])
    with_reason = [key for key, reason in _pairs(Fact, "id", "retired_reason", versions) if reason]
    plan.overwrite(Fact, with_reason, retired_reason="")


def _drop_names(plan: Plan) -> None:
    """Delete the people and things whose name holds the words, or that only deleted facts name."""
    model: Table
    for model in (Entity, Alias):
        plan.delete(model, plan.holding(model, "name", "key"))
    named = _related(Mention, "entity", fact=plan.deleted[Fact])
    others = _pairs(Mention, "entity", "fact", named)
    plan.delete(Entity, named - {entity for entity, fact in others if fact not in plan.deleted[Fact]})
    _keep_merged_names(plan)


def _drop_summaries(plan: Plan) -> None:
    """Drop what a model wrote of each conversation that changes: no search may find how it put the words."""
    captures = plan.deleted[Capture]
    sessions = _related(Event, "session", pk=plan.changed[Event]) | _related(Capture, "session", pk=captures)
    runs = _related(Capture, "consolidation", pk=captures)
    runs |= _related(Consolidation, "pk", session=plan.deleted[Session])
    for model, keys in ((Session, sessions), (Consolidation, runs)):
        plan.overwrite(model, [key for key, text in _pairs(model, "id", "summary", keys) if text], summary="")
    for batch in in_batches(runs):
        plan.delete_all(OpenThread.objects.filter(consolidation__in=batch, fact=None))


def _find_reminded(plan: Plan) -> None:
    """Note the conversations that were given an excerpt of something that goes."""
    events = {*plan.deleted[Event], *plan.changed[Event]}
    gone = _related(Event, "uid", pk=events) | _related(Event, "session__uid", pk=events)
    for model in (Fact, Capture):
        gone |= _related(model, "uid", pk=plan.deleted[model])
    recalls = Handover.objects.exclude(moment=Handover.Moment.START).values_list("session__uid", "records")
    plan.reminded.update(uid for uid, records in recalls if any(key in gone for _kind, key in records))


def _find_prompted(plan: Plan) -> None:
    """Note the records that go, and the prompts that recalled one. Losing a word is not going."""
    emptied = [key for key, values in plan.changed[Event].items() if values.get("content") == ERASED]
    events = {*emptied, *plan.deleted[Event]}
    plan.gone |= _related(Event, "uid", pk=events) | plan.conversations
    for batch in in_batches(emptied):  # an exchange is known by its prompt's id
        for session, sequence in Event.objects.filter(pk__in=batch).values_list("session", "sequence"):
            prompts = Event.objects.filter(session=session, role=Event.Role.USER, sequence__lte=sequence)
            plan.gone.update(prompts.order_by("-sequence").values_list("uid", flat=True)[:1])
    plan.gone |= _related(CommitReason, "sha", pk=plan.deleted[CommitReason])
    for model in (Fact, Capture):
        plan.gone |= _related(model, "uid", pk=plan.deleted[model])
    if not plan.restated:  # or one such reply would take along all that was ever recalled of its chat
        plan.gone |= _related(Event, "session__uid", pk=events)
    recalls = Handover.objects.filter(moment=Handover.Moment.PROMPT)
    for uid, at, records in recalls.values_list("session__uid", "given_at", "records"):
        if any(key in plan.gone for _kind, key in records):
            plan.prompted.add((uid, at))


def _keep_merged_names(plan: Plan) -> None:
    """An alias hangs on one fact, and goes with it only if that fact is what joined the two names."""
    for batch in in_batches(list(plan.deleted[Alias])):
        for alias in Alias.objects.filter(pk__in=batch).exclude(fact=None).select_related("entity", "fact"):
            if alias.entity_id in plan.deleted[Entity] or alias.pk in plan.changed[Alias] or not alias.fact:
                continue
            naming = Fact.objects.filter(mentions__entity=alias.entity, content__icontains=alias.name)
            heir = next(
                (key for key in naming.values_list("pk", flat=True) if key not in plan.deleted[Fact]), None
            )
            if heir or alias.entity.name.casefold() not in alias.fact.content.casefold():
                plan.deleted[Alias].remove(alias.pk)
                plan.overwrite(Alias, [alias.pk], fact_id=heir)
