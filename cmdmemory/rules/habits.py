"""A habit is a harmless command that keeps working and has no rule."""

from cmdmemory.models import Project, Rule
from cmdmemory.models.keys import key_of
from cmdmemory.risk.classify import classify
from cmdmemory.rules.patterns import forbids
from cmdmemory.rules.syncing import never_allowed_in

_OPEN = (Rule.State.COUNTING, Rule.State.PENDING, Rule.State.WAITING)


def lacks_rule(project: Project, command: str) -> bool:
    """Would the command need a rule that is neither in force nor unwanted?"""
    never_allowed = never_allowed_in(project)
    permissions = classify(command, project.path).permissions
    if any(forbids(never, found.rule, found.command) for never in never_allowed for found in permissions):
        return False
    keys = {key_of(project.pk, permission.command) for permission in permissions}
    return Rule.objects.filter(key__in=keys).exclude(state__in=_OPEN).count() < len(keys)
