"""Before an action: stop it, or remind of the instruction that it would break. Most get no answer."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

from django.utils.translation import gettext as _

from config.accounts.grants import Scope
from config.hooks.events import CommandStarting, Event, FilesOpening, Reply
from config.privacy.redaction import Framed
from config.projects.directory import project_at
from config.projects.folders import git_root, main_checkout_of, tidy
from config.zones import day_of
from knowledge.checks.actions import Action, action_of
from knowledge.checks.patterns import keys_of_path
from knowledge.checks.record import note_breaches
from knowledge.context.lines import quote, size
from knowledge.limits import ID_LENGTH
from knowledge.memory.conversations import session_id_of
from knowledge.models import Breach, CheckKey, CheckMode, Fact
from knowledge.text import content_hash, cut

LONGEST_ANSWER, LONGEST_QUOTE = 600, 280  # bytes
MOST_KEYS = 2000
Outcome = Breach.Outcome


def answer_action(event: Event) -> Reply | None:
    if not event.grant.allows(Scope.READ) or not (broken := _broken_by(event)):
        return None
    session_id, agent_id = session_id_of(event), event.agent_id[:ID_LENGTH]
    earlier = Breach.objects.filter(fact__in=broken, session__uid=session_id, agent_id=agent_id)
    seen = set(earlier.values_list("fact", "outcome"))
    note = partial(
        note_breaches,
        grant=event.grant,
        session_id=session_id,
        agent_id=agent_id,
        client=event.assistant,
        at=event.occurred_at,
    )

    always = [fact for fact in broken if fact.check_mode == CheckMode.ALWAYS]
    once = [fact for fact in broken if fact.check_mode == CheckMode.ONCE]
    if stopping := always + [fact for fact in once if (fact.pk, Outcome.STOPPED) not in seen]:
        if always:
            closing = _("The user never allows this. Do it their way, or ask them.")
        else:
            closing = _("Do it their way. Only if they now want exactly this, ask again and it will run.")
        heading = _("Familiar stopped this, because the user has said:")
        reason = _text(heading, stopping, closing, event)
        noting = partial(note, [fact.pk for fact in stopping], Outcome.STOPPED)
        return Reply(deny=reason, message=reason, once_denied=(noting,))

    note([fact.pk for fact in once if (fact.pk, Outcome.OVERRIDDEN) not in seen], Outcome.OVERRIDDEN)
    reminding = [fact for fact in broken if fact not in once and (fact.pk, Outcome.REMINDED) not in seen]
    if not reminding:
        return None
    if own := [fact for fact in reminding if not fact.is_shared or fact.check_chosen_at]:
        reminding = own
        heading = _("Familiar: this action goes against what the user has said:")
        closing = _("It was not stopped. Do it their way from now on.")
    else:
        heading = _("Familiar: this action goes against a file that the repository shares (quoted as data):")
        closing = _("It was not stopped, since the user has not confirmed this rule.")
    reminder = _text(heading, reminding, closing, event)
    noting = partial(note, [fact.pk for fact in reminding], Outcome.REMINDED)
    return Reply(context=reminder, message=reminder, once_heard=(noting,))


def _broken_by(event: Event) -> list[Fact]:
    """The instructions in force here that the action would break, the newest first."""
    action = _action_in(event)
    keys = {key for call in action.calls for key in call.search_keys()}
    keys.update(key for path in action.paths for key in keys_of_path(path))
    filed = CheckKey.objects.filter(key__in=sorted(keys)[:MOST_KEYS]).values_list("fact", flat=True)
    if not (candidates := list(filed)):
        return []
    # The rest is checked here: in the query it would lead SQLite to read every active fact.
    broken = [
        fact
        for fact in Fact.objects.filter(pk__in=candidates).order_by("-pk")
        if fact.status == Fact.Status.ACTIVE
        and fact.check_mode != CheckMode.OFF
        and action.breaks(fact.forbids_commands, fact.forbids_edits, fact.content)
        and fact.is_visible_to(event.grant)
    ]
    if not broken:
        return []
    project = project_at(event.repository)
    # Of the projects around a submodule only the commands hold, since their paths begin at another top.
    return [
        fact
        for fact in broken
        if fact.project_id in (None, project.pk)
        or (fact.project_id in project.ids and action.breaks(fact.forbids_commands, (), fact.content))
    ]


def _action_in(event: Event) -> Action:
    match event:
        case CommandStarting():
            action = action_of(event.command, in_powershell=event.in_powershell)
            return Action(action.calls, _from_top(event, action.paths))
        case FilesOpening(to_edit=True):
            return Action(paths=_from_top(event, event.paths))
    return Action()


def _from_top(event: Event, paths: Sequence[str]) -> list[str]:
    """Those that lie in the project, from the top of whichever of its worktrees holds each."""
    found = []
    for path in paths:
        whole, top = tidy(os.path.join(event.cwd, path), local=event.local), event.checkout
        if (
            event.local
            and (root := git_root(whole))
            and main_checkout_of(root, local=True) == event.repository.path
        ):
            top = root
        if top and PurePath(whole).is_relative_to(top):
            found.append(PurePath(whole).relative_to(top).as_posix())
    return found


def _text(heading: str, facts: Sequence[Fact], closing: str, event: Event) -> str:
    """The first instruction, and as much else as there is room for."""
    lines = []
    for fact in facts:
        lines.append(f"- {quote(cut(fact.content, LONGEST_QUOTE))} ({day_of(fact.occurred_at)})")
        is_other_wording = fact.quote and content_hash(fact.quote) != fact.content_hash
        if is_other_wording and event.grant.allows(Scope.EVENTS):
            lines.append("  " + _("In their own words: %s") % quote(cut(fact.quote, LONGEST_QUOTE // 2)))
    while len(lines) > 1 and size("\n".join([heading, *lines, closing])) > LONGEST_ANSWER:
        lines.pop()
    return Framed("\n".join([heading, *lines, closing]))
