"""What knowledge adds to `config`."""

from django.utils.translation import gettext_lazy as _

from config.extending import Additions, Job, Loop
from knowledge.admin.base import domain_choices
from knowledge.admin.home import knowledge_overview
from knowledge.admin.instructions import instructions_overview
from knowledge.checks.guard import answer_action
from knowledge.checks.record import repeats_by_week
from knowledge.consolidation import jobs
from knowledge.context.advice import advise
from knowledge.health import check_consolidation, model_notice
from knowledge.hooks import record
from knowledge.memory.commits import read_new_commits
from knowledge.memory.conversations import prune
from knowledge.memory.erasure import KnowledgeKeeper
from knowledge.search.health import check_search
from knowledge.search.index import index_terms, index_vectors, keep_models
from knowledge.transfer.predecessors import offer_import

ADDITIONS = Additions(
    handlers=[record],
    advisers=[advise, answer_action],
    repeat_sources=[repeats_by_week],
    loops=[
        # A thread each, so that a slow endpoint does not hold up keywords, nor a download the model in hand.
        Loop(index_terms, seconds=2),
        Loop(index_vectors, seconds=2),
        Loop(keep_models, seconds=2),
        Loop(jobs.queue_overdue, seconds=60, at_once=False),
        Loop(read_new_commits, seconds=1),
    ],
    jobs=[
        Job(prune, _("Clearing old messages"), minutes=60),
        Job(jobs.consolidate_in_background, _("Sorting facts")),
        Job(jobs.consolidate_at_threshold, _("Sorting facts")),
        Job(jobs.consolidate_overdue, _("Sorting facts")),
    ],
    checks=[check_consolidation, check_search, offer_import],
    notices=[model_notice],
    panels=[knowledge_overview, instructions_overview],
    keepers=[KnowledgeKeeper],
    domains=[domain_choices],
)
