"""What a lesson says: the advice that is in force, its fix for one command, and the words for both."""

import re
from collections.abc import Iterable
from copy import copy

from django.utils.translation import gettext as _

from cmdmemory.lessons.actions import Command
from cmdmemory.lessons.changes import GAP, Change, changes_between, telling_change
from cmdmemory.lessons.failures import Failure
from cmdmemory.lessons.harm import is_harmless
from cmdmemory.limits import LONGEST_REMINDER
from cmdmemory.models import Lesson, key_of
from config.privacy.redaction import Framed, scrub

SHORTEST_QUOTE = 60  # bytes that a reminder keeps of each text, however long the others are
_NAMES_A_FOLDER = re.compile(r"(?:^|[ ='\"])(?:cd |Set-Location |[A-Za-z]:\\|/(?!usr/|opt/|tmp/))")


def as_told(lessons: Iterable[Lesson], *, with_global_advice: bool = True) -> list[Lesson]:
    """Copies that hold what an assistant is told, for every page and reminder to go by.

    What the person wrote or muted for all projects holds, unless the project's own words are newer. Learned
    fixes that `is_harmless` rejects are dropped.
    """
    copies = [copy(lesson) for lesson in lessons]
    shared = Lesson.objects.in_bulk([key_of(lesson.signature) for lesson in copies], field_name="key")
    for told in copies:
        if has_harmful_fix(told):
            told.drop_fix()
        if everywhere := shared.get(key_of(told.signature)):
            told.muted_everywhere = everywhere.muted
            if with_global_advice:
                _take_advice(told, everywhere)
    return copies


def _take_advice(told: Lesson, shared: Lesson) -> None:
    if shared.advised_at is None:
        return
    is_newer = told.advised_at is None or shared.advised_at > told.advised_at
    if shared.own_advice and (is_newer or not told.own_advice):
        told.own_advice = shared.own_advice
    if shared.fix_is_own and (is_newer or not told.fix_is_own):
        told.fix, told.fix_is_step, told.fix_is_own = shared.fix, shared.fix_is_step, True
    if is_newer:
        told.advised_at = shared.advised_at


def has_harmful_fix(lesson: Lesson) -> bool:
    if not lesson.fix or lesson.fix_is_own:
        return False
    fix, failed = Command(lesson.fix, lesson.in_powershell), Command(lesson.command, lesson.in_powershell)
    return not is_harmless(fix, failed=failed, is_step=lesson.fix_is_step)


def change_in(lesson: Lesson) -> Change | None:
    """The part of the command that a learned fix changes."""
    if not lesson.fix or lesson.fix_is_step or lesson.fix_is_own:
        return None
    return telling_change(Failure(Command(lesson.command, lesson.in_powershell), lesson.cause), lesson.fix)


def holds_anywhere(lesson: Lesson) -> bool:
    """Whether its fix may be lent. A project's folders and own names mean nothing elsewhere."""
    change = change_in(lesson)
    return not (_NAMES_A_FOLDER.search(lesson.fix) or (change and change.swaps_a_value))


def program_of(lesson: Lesson) -> str:
    main = Command(lesson.command, lesson.in_powershell).main
    return main.program if main else ""


def describe_fix(lesson: Lesson) -> str:
    change = change_in(lesson)
    if change and (change.swaps_a_value or GAP in lesson.fix):
        return _describe_change(change)
    return _describe_command(lesson.fix, is_step=lesson.fix_is_step)


def fix_for(lesson: Lesson, command: Command) -> str:
    """The lesson's fix as it applies to a command that fails in the same way. Nothing if it does not."""
    if not lesson.fix or lesson.fix_is_step or lesson.fix_is_own:
        return lesson.fix and describe_fix(lesson)
    if command.text == lesson.command:
        return _describe_command(lesson.fix)
    change, mended = change_in(lesson), Command(lesson.command, lesson.in_powershell)
    if change is None or change.old == lesson.command:
        if command.stem != mended.stem and not command.text.startswith(f"{lesson.command} "):
            return ""
        return _describe_change(change) if change else describe_fix(lesson)
    if change.place:
        is_same_program = program_of(lesson) in {GAP, *(action.program for action in command.actions)}
        return _describe_change(change) if is_same_program else ""
    if not f"{command.text} ".startswith(f"{change.old} ".lstrip()):
        return ""
    if not change.old and (len(command.actions) > 1 or any(one.step.environment for one in command.actions)):
        return _describe_change(
            change
        )  # a wrapper belongs before the program, not before a `cd` or a variable
    carried = Command(change.apply(command.text), command.in_powershell)
    is_quotable = len(carried.text) <= 2 * SHORTEST_QUOTE and is_harmless(
        carried, failed=command, is_step=False
    )
    return _describe_command(carried.text) if is_quotable else _describe_change(change)


def for_another_file(lesson: Lesson, failure: Failure) -> Lesson | None:
    """`chmod +x a.sh` mended `./a.sh`, so `chmod +x b.sh` mends `./b.sh`. No name is taken from an output."""
    changes = changes_between(lesson.command, failure.command.text)
    if len(changes) != 1 or not all(
        re.fullmatch(r"[\w./-]*\w\.\w+", name) for name in (changes[0].old, changes[0].new)
    ):
        return None
    old, new = changes[0].old.removeprefix("./"), changes[0].new.removeprefix("./")
    if lesson.signature.replace(old.rpartition("/")[2], new.rpartition("/")[2]) != failure.cause.signature:
        return None
    renamed = copy(lesson)
    renamed.command, renamed.fix = failure.command.text, lesson.fix.replace(old, new)
    return renamed


def _describe_command(command: str, *, is_step: bool = False) -> str:
    wording = _("run %(fix)s first") if is_step else _("use %(fix)s instead")
    return wording % {"fix": quoted(command)}


def _describe_change(change: Change) -> str:
    parts = {"old": quoted(change.labelled(change.old)), "new": quoted(change.labelled(change.new))}
    if change.old and change.new:
        return _("use %(new)s in place of %(old)s") % parts
    if change.old:
        return _("leave out %(old)s") % parts
    return (_("add %(new)s") if change.place else _("put %(new)s before it")) % parts


def describe_lesson(lesson: Lesson) -> str:
    """One line, for the briefing and for recall."""
    change = change_in(lesson)
    subject = quoted(program_of(lesson) if change and change.swaps_a_value else lesson.command, 100)
    if lesson.signature:
        cause = quoted(lesson.signature, 140)
        subject = _("If %(command)s fails with %(cause)s") % {"command": subject, "cause": cause}
    if not lesson.fix:
        return f"{subject}: {one_line(lesson.advice)}"
    return f"{subject}: {'; '.join(filter(None, [describe_fix(lesson), one_line(lesson.own_advice)]))}"


def reminder_text(heading: str, lines: dict[str, object], ending: str = "") -> str:
    """The longest texts are cut until it fits, the fix last. The keys are never translated."""
    values = {key: str(value) for key, value in lines.items() if value != ""}

    def text() -> str:
        return "\n".join(
            filter(None, [heading, *(f"- {key}: {value}" for key, value in values.items()), ending])
        )

    for key in ("command", "cause", "cwd", "advice", "fix"):
        excess = len(text().encode()) - LONGEST_REMINDER
        if excess > 0 and key in values:
            values[key] = _cut(values[key], max(len(values[key].encode()) - excess, SHORTEST_QUOTE))
    return Framed(text())


def one_line(text: str) -> str:
    """All remembered text goes out through here: redacted, and unable to start a line or close a tag."""
    return " ".join(scrub(text).split()).replace("</", "< /")


def quoted(text: str, most_bytes: int = 1000) -> str:
    return _cut("`" + one_line(text).replace("`", "'") + "`", most_bytes)


def _cut(text: str, most_bytes: int) -> str:
    if len(text.encode()) <= most_bytes:
        return text
    kept = text.encode()[: most_bytes - 4].decode(errors="ignore") + GAP
    return kept + "`" * (kept.count("`") % 2)
