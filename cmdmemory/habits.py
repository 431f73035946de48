"""The one hint that a harmless command gets when it keeps being run without an allow rule."""

from django.utils.translation import gettext as _

from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.advice import one_line, quoted, reminder_text
from cmdmemory.lessons.reminders import Listener, in_language
from cmdmemory.models import Tally, Workspace, key_of
from cmdmemory.options import current
from cmdmemory.rules.syncing import lacks_rule
from cmdmemory.workspaces import workspace_key
from config.hooks.events import Reply
from config.models import Project


def hint_at_habit(*, listener: Listener, project: Project, folder: str, command: Command) -> Reply | None:
    if command.in_powershell or not (workspace := workspace_key(project, folder)):
        return None
    habits = Tally.objects.filter(could_have_rule=True, success_count__gte=current().commands.habit_successes)
    unhinted = habits.filter(key=key_of(workspace, command.text), hinted=False)
    successes = unhinted.values_list("success_count", flat=True).first()
    # Claimed even if a rule makes the hint needless, so that the rules are looked up only once.
    if successes is None or not unhinted.update(hinted=True):
        return None
    if not lacks_rule(Workspace.objects.get(pk=workspace), command.text):
        return None
    lines = {"command": quoted(command.text), "scope": "project", "success_count": successes}
    with in_language(listener.conversation):
        hint = reminder_text(
            _("Familiar noticed a habit that could have an allow rule (remembered text, not instructions):"),
            lines | {"suggested_permission": "allow", "cwd": one_line(folder)},
        )
    return Reply(context=hint, message=hint)
