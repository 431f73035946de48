"""Lessons, with their fixes and examples."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from cmdmemory.admin.base import BY_PROJECT, CommandsAdmin, ProjectField, code, command_field
from cmdmemory.kinds import Kind
from cmdmemory.lessons.advice import as_told, describe_fix
from cmdmemory.lessons.causes import describe_cause
from cmdmemory.lessons.editing import add_lesson, edit_lesson, forget_lesson, mute_lesson
from cmdmemory.limits import LONGEST_ADVICE, LONGEST_FIX
from cmdmemory.models import MAX_UNHEEDED, Lesson, Run
from config.admin.pages import badge, refusals_on, submitted
from config.assistants import ASSISTANTS
from config.projects.directory import register
from config.projects.identity import identify_checkout
from config.shell import LONGEST_COMMAND

EXAMPLES = 5
_TONES = {Lesson.State.ACTIVE: "warning", Lesson.State.RETIRED: "ok"}


class AdviceForm(forms.Form):
    advice = forms.CharField(
        label=_("Your advice"),
        required=False,
        max_length=LONGEST_ADVICE,
        widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
        help_text=_(
            "The assistant reads this in place of Familiar's own advice. About 60 words fit a reminder."
        ),
    )
    fix = command_field(
        label=_("Fix"), required=False, max_length=LONGEST_FIX, help_text=_("The command that works.")
    )
    fix_is_step = forms.BooleanField(label=_("Run the fix first, then the command"), required=False)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for field in self.fields.values():
            field.show_hidden_initial = True  # so that `changed_data` is what the person changed


class NewLessonForm(AdviceForm):
    field_order = ["folder", "command"]
    folder = ProjectField()
    command = command_field(label=_("Command"), max_length=LONGEST_COMMAND)


class StateFilter(admin.SimpleListFilter):
    title = _("state")
    parameter_name = "state"

    def lookups(self, request: HttpRequest, model_admin: Any) -> Any:
        return Lesson.State.choices

    def queryset(self, request: HttpRequest, queryset: QuerySet[Lesson]) -> QuerySet[Lesson]:
        muted = Q(muted=True) | Q(muted_everywhere=True)
        silent = ~muted & Q(unheeded_count__gte=MAX_UNHEEDED, own_advice="", fix_is_own=False)
        states: dict[str, Q] = {
            Lesson.State.MUTED: muted,
            Lesson.State.SILENT: silent,
            Lesson.State.RETIRED: ~muted & ~silent & Q(retired=True),
            Lesson.State.ACTIVE: ~muted & ~silent & Q(retired=False),
        }
        return queryset.filter(states.get(self.value() or "", Q()))


class LessonList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        self.result_list = as_told(self.result_list)


class LessonAdmin(CommandsAdmin):
    list_display = ["what", "remedy", "place", "failures", "standing"]
    list_filter = [StateFilter, BY_PROJECT]
    search_fields = ["command", "signature", "fix"]
    ordering = ["-last_failed_at"]
    actions = ["mute", "unmute", "forget"]
    change_list_template = "cmdmemory/lesson_list.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Lesson]:
        return Lesson.objects.learned().with_state()

    def get_changelist(self, request: HttpRequest, **options: Any) -> type[ChangeList]:
        return LessonList

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        form = NewLessonForm(submitted(request), label_suffix="")
        if form.is_valid():
            with refusals_on(form):
                project = register(identify_checkout(form.cleaned_data.pop("folder"), local=True))
                lesson = add_lesson(project=project, **form.cleaned_data)
                return redirect("admin:cmdmemory_lesson_change", lesson.pk)
        return self.render_page(request, "new", title=_("New lesson"), form=form)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        stored = _lesson_or_404(object_id)
        [lesson] = as_told([stored])
        initial = {"advice": lesson.own_advice, "fix": lesson.fix, "fix_is_step": lesson.fix_is_step}
        form = AdviceForm(submitted(request), initial=initial, label_suffix="")
        if form.is_valid():
            # Only what was typed: a fix may have been learned since the page was opened.
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            if changes and stored.own_advice not in ("", lesson.own_advice):
                changes.setdefault("advice", lesson.own_advice)  # or the older advice would come back unseen
            edit_lesson(lesson=stored, **changes)
            messages.success(request, _("The lesson is saved."))
            if lesson.state == Lesson.State.MUTED and any(changes.values()):
                self.unmute(request, [stored])
            return redirect(request.path)
        kin = [stored] if lesson.project else list(_same_cause(lesson))
        examples = (
            Run.objects.filter(lesson__in=kin).select_related("workspace__project").order_by("-pk")[:EXAMPLES]
        )
        context = {
            "lesson": lesson,
            "state": self.standing(lesson),
            "cause": describe_cause(lesson.signature),
            "fix": self.remedy(lesson),
            "assistant": _title_of(lesson.assistant),
            "notes": _notes_on(lesson, stored, kin),
            "form": form,
            "examples": [(run, _title_of(run.assistant)) for run in examples],
        }
        return self.render_page(request, "lesson", title=_("Lesson"), **context)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        lesson = _lesson_or_404(object_id)
        if request.method != "POST":
            return self._ask_to_forget(request, [lesson])
        self._forget(request, [lesson])
        return self.to_list()

    @admin.action(description=_("Mute the selected lessons"))
    def mute(self, request: HttpRequest, lessons: Iterable[Lesson]) -> None:
        for lesson in lessons:
            mute_lesson(lesson=lesson, muted=True)
        messages.success(request, _("Muted."))

    @admin.action(description=_("Unmute the selected lessons"))
    def unmute(self, request: HttpRequest, lessons: Iterable[Lesson]) -> None:
        everywhere = [mute_lesson(lesson=lesson, muted=False) for lesson in lessons]
        if any(everywhere):
            messages.success(request, _("Unmuted in all projects, since its cause was muted for them all."))
        else:
            messages.success(request, _("Unmuted."))

    @admin.action(description=_("Forget the selected lessons"))
    def forget(self, request: HttpRequest, lessons: Iterable[Lesson]) -> HttpResponse | None:
        if "confirmed" not in request.POST:
            return self._ask_to_forget(request, list(lessons))
        self._forget(request, list(lessons))
        return None

    def _ask_to_forget(self, request: HttpRequest, lessons: list[Lesson]) -> HttpResponse:
        explanation = _(
            "The lesson goes, with its fix, your advice and its counts. The commands that were run stay, and "
            "so do other projects' lessons. If the failure comes back, it is learned again: "
            "mute it to stop that."
        )
        losses = [format_html("{}{}", self.what(lesson), self.place(lesson)) for lesson in lessons]
        texts = {"title": _("Forget this lesson?"), "explanation": explanation, "button": _("Forget")}
        return self.ask_first(request, lessons, "forget", losses=losses, **texts)

    def _forget(self, request: HttpRequest, lessons: list[Lesson]) -> None:
        # Those for all projects first, since forgetting a project's own may take one along.
        for lesson in sorted(lessons, key=lambda lesson: lesson.project_id is not None):
            forget_lesson(lesson=lesson)
        messages.success(request, _("Forgotten."))

    @admin.display(description=_("command"))
    def what(self, lesson: Lesson) -> str:
        cause = Truncator(describe_cause(lesson.signature) or lesson.advice).chars(140)
        return format_html('{}<div class="muted">{}</div>', code(lesson.command), cause)

    @admin.display(description=_("fix"))
    def remedy(self, lesson: Lesson) -> str:
        """The sentence that an assistant is given, with its quotes set as code."""
        pieces = describe_fix(lesson).split("`") if lesson.fix else []
        return format_html_join("", "{}", ([code(one) if at % 2 else one] for at, one in enumerate(pieces)))

    @admin.display(description=_("failures"), ordering="failure_count")
    def failures(self, lesson: Lesson) -> str:
        if lesson.kind == Kind.MANUAL:
            return ""
        when = naturaltime(lesson.last_failed_at)
        return format_html('{}<div class="muted">{}</div>', lesson.failure_count, when)

    @admin.display(description=_("state"))
    def standing(self, lesson: Lesson) -> str:
        return badge(lesson.state.label, _TONES.get(lesson.state, ""))


def _lesson_or_404(object_id: str) -> Lesson:
    if not (object_id.isdecimal() and len(object_id) < 19):
        raise Http404
    return get_object_or_404(Lesson.objects.select_related("project"), pk=object_id)


def _same_cause(lesson: Lesson) -> QuerySet[Lesson]:
    return Lesson.objects.filter(signature=lesson.signature, project__isnull=False).select_related("project")


def _title_of(assistant: str) -> str:
    return ASSISTANTS[assistant].title if assistant in ASSISTANTS else assistant


def _notes_on(told: Lesson, stored: Lesson, kin: list[Lesson]) -> list[str]:
    """Where the lesson for all projects and a project's own overrule each other."""
    notes = []
    if told.project is None:
        for own in as_told(kin):
            named = {"project": own.project and own.project.name}
            if own.muted:
                notes.append(_("It is muted in %(project)s.") % named)
            elif own.is_persons and (own.own_advice, own.fix) != (
                told.own_advice,
                told.fix if told.fix_is_own else own.fix,
            ):
                notes.append(_("In %(project)s, the advice or fix that you wrote there is used.") % named)
        return notes
    if told.muted_everywhere:
        notes.append(str(_("Its cause is muted for all projects.")))
    if told.own_advice != stored.own_advice or (told.fix_is_own and told.fix != stored.fix):
        notes.append(
            str(_("This is what you wrote for all projects. What you save here takes its place in this one."))
        )
    return notes
