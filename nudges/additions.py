"""What nudges add to `config`."""

from django.utils.translation import gettext_lazy as _

from config.extending import Additions, Job, Loop
from nudges.attempts import prune_history
from nudges.backends.claude_code import follow_conversation
from nudges.chat.endpoints import endpoint_of
from nudges.erasure import NudgeKeeper
from nudges.health import check_nudges, describe_nudges
from nudges.loop import keep_house, push_reply, send_due_nudge, start_due_work
from nudges.models import Phone

ADDITIONS = Additions(
    handlers=[follow_conversation],
    endpoints=[endpoint_of],
    loops=[Loop(start_due_work, seconds=1), Loop(keep_house, seconds=30)],
    jobs=[
        Job(prune_history, _("Clearing old nudge history"), minutes=60),
        Job(send_due_nudge, _("Sending a nudge")),
        Job(push_reply, _("Sending a notification")),
    ],
    checks=[check_nudges],
    panels=[describe_nudges],
    keepers=[NudgeKeeper],
    login_tables=[Phone],
)
