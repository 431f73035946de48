"""What each hook is answered with. A line counts as given only once the answer has reached the model."""

from collections.abc import Sequence
from functools import partial

from config.accounts.grants import Scope
from config.hooks import events
from config.hooks.events import Event, Reply
from config.models import Project
from config.privacy.redaction import Framed
from knowledge.context.briefing import Briefing, brief, brief_subagent
from knowledge.context.files import Opener, still_to_tell, worth_telling
from knowledge.context.given import Given, given_to, note_given
from knowledge.context.lines import Line, framed
from knowledge.context.prompts import for_prompt
from knowledge.limits import ID_LENGTH
from knowledge.memory.conversations import session_id_of
from knowledge.memory.sharing import read_shared_files
from knowledge.memory.work import files_opened
from knowledge.models import Handover, Session
from knowledge.options import current
from knowledge.projects import project_to_brief


def advise(event: Event) -> Reply | None:
    if not event.grant.allows(Scope.READ):
        return None
    options = current().recall
    if isinstance(event, events.SubagentStarted) and options.briefing:
        lines = brief_subagent(event.grant, _project(event), event.occurred_at)
        return _reply(event, Handover.Moment.SUBAGENT, lines, framed(lines))
    if not isinstance(event, events.ConversationStarted | events.PromptSubmitted):
        return _for_files(event) if options.per_file else None
    project = _project(event)
    if event.local and project:
        # A pull may have come since the last turn. A submodule also gets the files of its parent.
        for key in project.ids:
            read_shared_files(key)
    if isinstance(event, events.PromptSubmitted):
        return _for_prompt(event, project)
    if not options.briefing:
        return None
    briefing = _briefing(event, project, _given(event))
    return _reply(event, Handover.Moment.START, briefing.lines, briefing.text)


def _briefing(event: Event, project: Project | None, given: Given) -> Briefing:
    session_id = session_id_of(event)
    branch = Session.objects.filter(uid=session_id).values_list("branch", flat=True).first() or ""
    whole = brief(event.grant, project, branch=branch, session_id=session_id, now=event.occurred_at)
    return whole.without(given)


def _for_prompt(event: events.PromptSubmitted, project: Project | None) -> Reply:
    """A briefing that did not reach the conversation at its start comes with its next prompt."""
    session_id, options = session_id_of(event), current().recall
    given, owed = _given(event), Reply()
    if options.briefing and Session.objects.filter(uid=session_id, awaits_briefing=True).exists():
        briefing = _briefing(event, project, given)
        owed = _reply(event, Handover.Moment.START, briefing.lines, briefing.text)
        given = Given(given.records | {line.key for line in briefing.lines}, briefed_at=event.occurred_at)
    if not (options.per_prompt and event.typed):
        return owed
    lines = for_prompt(
        event.grant,
        event.text,
        project=project,
        session_id=session_id,
        now=event.occurred_at,
        given=given,
    )
    recalled = _reply(event, Handover.Moment.PROMPT, lines, framed(lines))
    context = Framed("\n\n".join(filter(None, [owed.context, recalled.context])))
    once_heard = owed.once_heard + recalled.once_heard + _noted_again(event, project, given).once_heard
    return Reply(context=context, once_heard=once_heard)


def _noted_again(event: events.PromptSubmitted, project: Project | None, given: Given) -> Reply:
    """Note what the chat's model already holds that bears on a message, so that erasing finds the reply."""
    if event.assistant != "chat" or not given.records:
        return Reply()
    where, now = session_id_of(event), event.occurred_at
    bearing = for_prompt(event.grant, event.text, project=project, session_id=where, now=now, given=Given())
    return _reply(event, Handover.Moment.PROMPT, [line for line in bearing if given.holds(line)], "")


def _for_files(event: Event) -> Reply | None:
    if not (paths := files_opened(event)) or not (project := _project(event)) or not project.name:
        return None
    if not (found := worth_telling(Opener(event.grant, project, session_id_of(event)), paths)):
        return None
    lines = still_to_tell(found, _given(event))
    about = list(dict.fromkeys(found[line] for line in lines))
    return _reply(event, Handover.Moment.FILE, lines, framed(lines, ", ".join(about)), "".join(about[:1]))


def _reply(event: Event, moment: str, lines: Sequence[Line], text: str, path: str = "") -> Reply:
    if not lines and moment != Handover.Moment.START:
        return Reply()
    where = {"moment": moment, "agent_id": _agent_id(event), "path": path}
    note = partial(
        note_given, session_id_of(event), lines, at=event.occurred_at, size=len(text.encode()), **where
    )
    return Reply(context=text, once_heard=(note,))


def _given(event: Event) -> Given:
    given = given_to(session_id_of(event), _agent_id(event))
    return given.on_branch_of(event.checkout) if event.local else given


def _project(event: Event) -> Project | None:
    return project_to_brief(event.grant, event.repository)


def _agent_id(event: Event) -> str:
    return event.agent_id[:ID_LENGTH]
