"""Why a command would or would not be promoted. Stores nothing."""

from typing import Any

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from cmdmemory.causes.signature import find_cause
from cmdmemory.lessons.advice import advise
from cmdmemory.limits import LONGEST_OUTPUT
from cmdmemory.models import Rule
from cmdmemory.models.keys import key_of
from cmdmemory.options import current
from cmdmemory.risk.classify import classify
from cmdmemory.risk.verdict import Permission, Reason
from cmdmemory.rules.patterns import any_matches, forbids
from cmdmemory.rules.settings_file import project_files, user_file
from cmdmemory.rules.standing import destination_of, file_for
from cmdmemory.rules.syncing import never_allowed_in
from cmdmemory.runs.projects import find_project
from config.privacy.redaction import scrub

_REASONS = {
    Reason.READS: _("It only reads."),
    Reason.PLAIN_READER: _("It is a plain reader, which needs no rule and gets none."),
    Reason.RUNS_CHECKS: _("It runs the project's own tests or checks."),
    Reason.NO_EXACT_RULE: _("No rule can allow exactly `%(part)s`, so it gets none."),
    Reason.HIDDEN_TEXT: _("It holds a secret or private text, so it is never promoted."),
    Reason.TOO_LARGE: _("It is too long or too deeply nested to judge, so it is never promoted."),
    Reason.SYNTAX: _("It uses shell syntax beyond plain commands, so it is never promoted."),
    Reason.REDIRECTION: _("It redirects to or from a file or a heredoc, so it is never promoted."),
    Reason.EXPANSION: _("The shell computes part of it, which could be anything, so it is never promoted."),
    Reason.ENVIRONMENT: _("It sets `%(part)s`, which can change what runs, so it is never promoted."),
    Reason.UNKNOWN_COMMAND: _("`%(part)s` is not known to be harmless, so it is never promoted."),
    Reason.UNKNOWN_ARGUMENT: _(
        "The argument `%(part)s` is not known to be harmless, so it is never promoted."
    ),
    Reason.PRIVATE_PATH: _(
        "`%(part)s` may hold secrets or lie outside the project, so it is never promoted."
    ),
}


def explain_command(
    *, command: str, folder: str = "", output: str | None = None, local: bool
) -> dict[str, Any]:
    """`folder` is a project. Its settings files are read only if it is `local`."""
    command = scrub(command)
    verdict = classify(command, folder)
    sentences, rules = [str(_REASONS[verdict.reason]) % {"part": verdict.detail[:200]}], []
    for permission in verdict.permissions:
        obstacle = _obstacle(permission, folder, local)
        sentences.append(f"{permission.rule}: {obstacle or _prospect(permission, folder)}")
        rules += [] if obstacle else [permission.rule]
    explanation = {"risk": verdict.risk.value, "rules": rules, "reason": " ".join(sentences)}
    if output is not None:
        cause = find_cause(command, scrub(output, LONGEST_OUTPUT), folder)
        explanation |= {"signature": cause.signature, "advice": advise(cause.kind, cause.subject)}
    return explanation


def _stored(permission: Permission, folder: str) -> Rule | None:
    project = find_project(folder)
    return Rule.objects.filter(key=key_of(project.pk, permission.command)).first() if project else None


def _obstacle(permission: Permission, folder: str, local: bool) -> str:
    if any(
        forbids(never, permission.rule, permission.command)
        for never in never_allowed_in(find_project(folder))
    ):
        return gettext("the command is on the never-allow list.")
    if destination_of(permission.risk, current().commands) == "off":
        return gettext("such rules are turned off in the settings.")
    if local and folder:
        for file in (*project_files(folder).values(), user_file()):
            if any_matches(file.rules("ask") + file.rules("deny"), permission.command):
                return gettext("your own ask or deny rule in %(file)s comes first.") % {"file": file.path}
    if (rule := _stored(permission, folder)) and rule.state == Rule.State.DELETED:
        return gettext("it was deleted by hand, and stays deleted unless you approve it in the admin.")
    return ""


def _prospect(permission: Permission, folder: str) -> str:
    options, rule = current().commands, _stored(permission, folder)
    if rule and rule.state != Rule.State.COUNTING:
        return f"{rule.get_state_display()}. {rule.reason}".strip()
    if destination_of(permission.risk, options) == "ask":
        wording = gettext("offered in the admin after %(needed)d successful runs (%(count)d so far).")
    elif permission.risk == "read_only":
        wording = gettext("written to .claude/%(file)s after %(needed)d successful runs (%(count)d so far).")
    else:
        wording = gettext("written to .claude/%(file)s after %(needed)d approvals by you (%(count)d so far).")
    count = rule.approved_count if rule else 0
    return wording % {
        "file": file_for(permission.risk, options),
        "needed": options.promotion_count,
        "count": count,
    }
