"""The background work and the checks that belong to no app."""

from django.contrib.sessions.models import Session
from django.utils.translation import gettext_lazy as _

from config.accounts.oauth import prune_oauth
from config.database.backups import back_up_daily
from config.database.housekeeping import prune_bookkeeping
from config.extending import Additions, Job, Loop
from config.health.assistants import check_clients
from config.health.store import check_store
from config.hooks.route import drain_spool
from config.models import LoginLink
from config.privacy.recheck import check_secrets, check_stored_text
from config.projects.directory import look_at_checkouts
from config.server.jobs import follow_clock

ADDITIONS = Additions(
    loops=[
        Loop(drain_spool, seconds=1),
        Loop(follow_clock, seconds=30),
        Loop(look_at_checkouts, seconds=3600),
    ],
    jobs=[
        Job(prune_bookkeeping, _("Tidying the database"), minutes=60),
        Job(prune_oauth, _("Clearing expired connections"), minutes=60),
        Job(back_up_daily, _("Making the daily backup"), minutes=60),
        Job(check_stored_text, _("Checking stored text for secrets"), minutes=5),
    ],
    checks=[check_store, check_secrets, check_clients],
    login_tables=[Session, LoginLink],
)
