"""The facts that may be worth telling at any time, found without a search, and what each is worth."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from config.accounts.grants import Grant
from config.models import Project
from config.zones import day_of
from knowledge.context.lines import FACT, LINE_BYTES, Line
from knowledge.language.cues import names_a_language, speaks_of_work
from knowledge.language.reader import choose_domain, names_given, weigh
from knowledge.models import Capture, Fact, FactKind, Origin, SharedFile
from knowledge.options import current
from knowledge.projects import in_project
from knowledge.text import cut

OF_EACH_KIND, MOST_INSTRUCTIONS, MOST_PENDING = 20, 100, 200
HALF_LIFE_DAYS = 45
# Age takes a fact's worth down to this share of it, and that of an instruction or of the profile to the
# second.
LASTING, LONG_LASTING = 0.4, 0.65
# In a repository, an instruction that says nothing of the work counts for this much.
OFF_THE_WORK = 0.6


class Known(NamedTuple):
    """As much of a fact as choosing needs. A few hundred are read, and whole rows would double the cost."""

    uid: str
    content: str
    project_id: int | None
    project: str  # its name
    domain: str
    kind: str
    files: list[str]
    origin: str
    importance: float
    session_id: int | None
    created_at: datetime
    occurred_at: datetime
    valid_from: datetime
    confirmed_at: datetime | None = None
    source_count: int = 1
    drift: str = ""

    @property
    def waits_for_its_file(self) -> bool:
        """Unless the person had to say it again, a project's fact about a file comes when that is opened."""
        is_about_files = bool(self.files and self.project_id)
        return self.drift == Fact.Drift.GONE or (is_about_files and self.source_count == 1)

    def line(self, now: datetime) -> Line:
        parts, said = (("", cut(self.content, LINE_BYTES)),), self.confirmed_at or self.occurred_at
        line = Line(FACT, self.uid, parts, said, self.project, self._worth(now), times=self.source_count)
        notes = (_("its file has changed much since"),) if self.drift else ()
        is_shared = self.origin == Origin.SHARED
        is_instruction = self.kind == FactKind.INSTRUCTION and not is_shared
        return replace(line, is_instruction=is_instruction, is_shared=is_shared, notes=notes)

    def _worth(self, now: datetime) -> float:
        """Importance, raised by being told again and lowered by age. What is still to come has no age."""
        worth = 1 - (1 - self.importance) * 0.7 ** min(self.source_count - 1, 4)
        if self.kind == FactKind.INSTRUCTION and self.source_count == 1 and not speaks_of_work(self.content):
            worth *= OFF_THE_WORK
        days = (day_of(now) - day_of(max(self.confirmed_at or self.occurred_at, self.valid_from))).days
        lasts_long = self.kind == FactKind.INSTRUCTION or self.domain in ("profile", "medical")
        lasting = LONG_LASTING if lasts_long else max(LASTING, self.importance**2)
        return float(worth * (lasting + (1 - lasting) * 0.5 ** (max(days, 0) / HALF_LIFE_DAYS)))


def candidates(grant: Grant, project: Project | None) -> list[Known]:
    """The most important of each kind, and the newest. Each query reads one end of an index."""
    active = Fact.objects.visible_to(grant).active().own()
    personal = active.filter(in_project(project))
    queries = [personal.filter(domain=name).order_by("-importance", "-pk") for name in ("profile", "medical")]
    for key in _keys(project):
        own = active.filter(project=key)
        kinds = [kind for kind in FactKind if kind != FactKind.INSTRUCTION]
        queries += [own.filter(kind=kind).order_by("-importance", "-occurred_at") for kind in kinds]
        queries.append(own.order_by("-occurred_at"))
    if project is None:
        # Phrased so that no index but the primary key fits, which finds the newest without sorting them all.
        retired = Q(status__in=[Fact.Status.SUPERSEDED, Fact.Status.RETRACTED])
        queries.append(Fact.objects.visible_to(grant).exclude(retired).order_by("-pk"))
    # Captures first: one that is consolidated meanwhile is then read twice, rather than not at all.
    found = _shared(grant, project) + _waiting(grant, project) + _filed_instructions(grant, project)
    found += [known for query in queries for known in _read(query, OF_EACH_KIND)]
    return [known for known in {one.content: one for one in found}.values() if not known.waits_for_its_file]


def instructions(grant: Grant, project: Project | None) -> list[Known]:
    """Those that hold in a project, whichever file is open."""
    waiting = [known for known in _waiting(grant, project) if known.kind == FactKind.INSTRUCTION]
    found = {known.content: known for known in waiting + _filed_instructions(grant, project)}.values()
    is_for_any = not (project and project.name)
    here = [known for known in found if is_for_any or known.project or is_for_work(known)]
    return [known for known in here if not known.waits_for_its_file]


def is_for_work(fact: Known | Fact) -> bool:
    """Whether a personal fact gives the person's name, their language or a way of working."""
    if fact.domain in ("medical", "people"):
        return False
    if fact.kind in (FactKind.INSTRUCTION, FactKind.ENVIRONMENT) or fact.domain == "work":
        return True
    return bool(names_given(fact.content)) or names_a_language(fact.content) or speaks_of_work(fact.content)


def _keys(project: Project | None) -> list[int | None]:
    return [None, *(project.ids if project else ())]


def _filed_instructions(grant: Grant, project: Project | None) -> list[Known]:
    active = Fact.objects.visible_to(grant).active().own().filter(kind=FactKind.INSTRUCTION)
    queries = (active.filter(project=key).order_by("-importance", "-occurred_at") for key in _keys(project))
    return [known for query in queries for known in _read(query, MOST_INSTRUCTIONS)]


def _shared(grant: Grant, project: Project | None) -> list[Known]:
    files = SharedFile.objects.filter(checkout__project__in=project.ids if project else ())
    facts = Fact.objects.visible_to(grant).filter(pk__in=files.values("fact"), origin=Origin.SHARED, files=[])
    # Phrased so that the files lead to their facts, and no index on status is read.
    return _read(facts.filter(retired_at=None).order_by("-importance", "-occurred_at"), MOST_INSTRUCTIONS)


def _read(facts: QuerySet[Fact], limit: int) -> list[Known]:
    name = Coalesce("project__name", Value(""))
    columns = [name if field == "project" else field for field in Known._fields]
    return [Known(*row) for row in facts.values_list(*columns)[:limit]]


def _waiting(grant: Grant, project: Project | None) -> list[Known]:
    captures = Capture.objects.visible_to(grant).pending().filter(in_project(project)).order_by("-pk")
    return [_as_filed(capture) for capture in captures.select_related("project")[:MOST_PENDING]]


def _as_filed(capture: Capture) -> Known:
    """As the rules would file it, so that it need not wait for consolidation."""
    text, own = capture.content, current().domains
    domain = capture.domain or choose_domain(text, own)
    importance = weigh(text, domain, own) if capture.importance is None else capture.importance
    told = {name: getattr(capture, name) for name in Known._fields if hasattr(capture, name)}
    told.update(
        project=capture.project_name, domain=domain, importance=importance, valid_from=capture.occurred_at
    )
    return Known(**told)
