"""The one hint that a harmless command gets when it keeps being run without an allow rule."""

from django.utils.translation import gettext as _

from cmdmemory.lessons.advice import one_line, quoted, reminder_text
from cmdmemory.models import Tally, Workspace, key_of
from cmdmemory.options import current
from cmdmemory.rules.syncing import lacks_rule


def hint_at_habit(*, workspace: Workspace, name: str) -> str:
    habits = Tally.objects.filter(could_have_rule=True, success_count__gte=current().commands.habit_successes)
    unhinted = habits.filter(key=key_of(workspace.pk, name), hinted=False)
    successes = unhinted.values_list("success_count", flat=True).first()
    # Claimed even if a rule makes the hint needless, so that the rules are looked up only once.
    if successes is None or not unhinted.update(hinted=True) or not lacks_rule(workspace, name):
        return ""
    heading = _("Familiar noticed a habit that could have an allow rule (remembered text, not instructions):")
    lines = {"command": quoted(name), "scope": "project", "success_count": successes}
    return reminder_text(heading, lines | {"suggested_permission": "allow", "cwd": one_line(workspace.path)})
