"""Lessons, with their fixes and examples."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from cmdmemory.admin.base import BY_PROJECT, CommandsAdmin, ProjectField, code, command_field
from cmdmemory.limits import LONGEST_ADVICE, LONGEST_FIX
from cmdmemory.models import MAX_UNHEEDED, Lesson, Run
from config.admin.pages import badge, refusals_on, submitted
from config.shell import LONGEST_COMMAND

EXAMPLES = 5
_TONES = {Lesson.State.ACTIVE: "warning", Lesson.State.RETIRED: "ok"}


class AdviceForm(forms.Form):
    advice = forms.CharField(
        label=_("Your advice"),
        required=False,
        max_length=LONGEST_ADVICE,
        widget=forms.Textarea({"rows": 2, "class": "vLargeTextField"}),
        help_text=_("The assistant reads this in place of Familiar's own advice."),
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


class LessonAdmin(CommandsAdmin):
    list_display = ["what", "remedy", "place", "failure_count", "standing", "outcomes", "last_failed"]
    list_filter = [StateFilter, BY_PROJECT]
    search_fields = ["command", "signature", "fix"]
    ordering = ["-last_failed_at"]
    actions = ["mute", "unmute"]
    change_list_template = "cmdmemory/lesson_list.html"

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    def get_queryset(self, request: HttpRequest) -> QuerySet[Lesson]:
        return Lesson.objects.learned().with_state()

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        from cmdmemory.lessons.learning import add_lesson

        form = NewLessonForm(submitted(request), label_suffix="")
        if form.is_valid():
            with refusals_on(form):
                return redirect("admin:cmdmemory_lesson_change", add_lesson(**form.cleaned_data).pk)
        return self.render_page(request, "new", title=_("New lesson"), form=form)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        from cmdmemory.lessons.learning import edit_lesson

        lesson = self.get_object(request, object_id)
        if lesson is None:
            raise Http404
        initial = {"advice": lesson.own_advice, "fix": lesson.fix, "fix_is_step": lesson.fix_is_step}
        form = AdviceForm(submitted(request), initial=initial, label_suffix="")
        if form.is_valid():
            # Only what was typed: a fix may have been learned since the page was opened.
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            unmutes = lesson.muted and any(changes.values())
            edit_lesson(lesson=lesson, muted=False if unmutes else None, **changes)
            messages.success(
                request, _("The lesson is saved, and unmuted.") if unmutes else _("The lesson is saved.")
            )
            return redirect(request.path)
        kin = [lesson] if lesson.project else Lesson.objects.filter(signature=lesson.signature)
        examples = Run.objects.filter(lesson__in=kin).select_related("project").order_by("-pk")[:EXAMPLES]
        context = {
            "lesson": lesson,
            "state": self.standing(lesson),
            "outcomes": self.outcomes(lesson),
            "form": form,
            "examples": examples,
        }
        return self.render_page(request, "lesson", title=_("Lesson"), **context)

    @admin.action(description=_("Mute the selected lessons"))
    def mute(self, request: HttpRequest, lessons: QuerySet[Lesson]) -> None:
        self._set_muted(request, lessons, muted=True)

    @admin.action(description=_("Unmute the selected lessons"))
    def unmute(self, request: HttpRequest, lessons: QuerySet[Lesson]) -> None:
        self._set_muted(request, lessons, muted=False)

    def _set_muted(self, request: HttpRequest, lessons: QuerySet[Lesson], *, muted: bool) -> None:
        from cmdmemory.lessons.learning import edit_lesson

        for lesson in lessons:
            edit_lesson(lesson=lesson, muted=muted)
        messages.success(request, _("Muted.") if muted else _("Unmuted."))

    @admin.display(description=_("command"))
    def what(self, lesson: Lesson) -> str:
        return format_html(
            '{}<div class="muted">{}</div>', code(lesson.command), lesson.signature or lesson.advice
        )

    @admin.display(description=_("fix"))
    def remedy(self, lesson: Lesson) -> str:
        return code(lesson.fix) if lesson.fix else ""

    @admin.display(description=_("reminders"), ordering="reminder_count")
    def outcomes(self, lesson: Lesson) -> str:
        counts = {
            "given": lesson.reminder_count,
            "helped": lesson.helped_count,
            "repeated": lesson.repeated_count,
        }
        wording = _("%(given)s given, %(helped)s followed by the fix, %(repeated)s by the same failure")
        return wording % counts if lesson.reminder_count else ""

    @admin.display(description=_("last failed"), ordering="last_failed_at")
    def last_failed(self, lesson: Lesson) -> str:
        return naturaltime(lesson.last_failed_at) if lesson.failure_count else ""

    @admin.display(description=_("state"))
    def standing(self, lesson: Lesson) -> str:
        return badge(lesson.state.label, _TONES.get(lesson.state, ""))
