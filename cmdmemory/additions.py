"""What command memory adds to `config`."""

from django.utils.translation import gettext_lazy as _

from cmdmemory.erasure import CommandKeeper
from cmdmemory.hooks import advise_before, handle_event, is_failure
from cmdmemory.lessons.recall import lessons_for_briefing, lessons_for_query
from cmdmemory.reading import latest_runs
from cmdmemory.reports import check_command_memory, describe
from cmdmemory.rules.review import review_when_asked
from cmdmemory.runs.recording import prune_runs
from config.extending import Additions, Job, Loop

ADDITIONS = Additions(
    handlers=[handle_event],
    may_answer=[is_failure],
    advisers=[advise_before],
    briefing_sources=[lessons_for_briefing],
    recall_sources=[lessons_for_query],
    run_sources=[latest_runs],
    loops=[Loop(review_when_asked, seconds=0.5)],
    jobs=[Job(prune_runs, _("Clearing old commands"), minutes=60)],
    checks=[check_command_memory],
    panels=[describe],
    keepers=[CommandKeeper],
)
