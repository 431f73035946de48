"""What the apps' admin pages share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.forms import Form
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from config.errors import FamiliarError


def submitted(request: HttpRequest) -> Any:
    """What to bind a form to."""
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_on(form: Form) -> Iterator[None]:
    """Show a service's refusal on the form, which keeps what was typed."""
    try:
        yield
    except FamiliarError as error:
        form.add_error(error.field if error.field in form.fields else None, error.message)


def badge(text: object, tone: str = "") -> str:
    return format_html('<span class="badge {}">{}</span>', tone, text)


class PlainPages(admin.ModelAdmin):
    """Django's pages for a table, in Familiar's words."""

    delete_confirmation_template = delete_selected_confirmation_template = "config/delete.html"
    show_facets = admin.ShowFacets.NEVER

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        """A row that is gone gets the usual page for that. Django's own notice would quote its id."""
        row = super().get_object(request, object_id, from_field)
        if row is None:
            raise Http404
        return row

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Django's history would list only what was changed through its own forms."""
        raise Http404

    def get_action_choices(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        choices = super().get_action_choices(request, *args, **kwargs)
        ours = {"delete_selected": _("Delete the selected")}
        return [(name, ours.get(name, title)) for name, title in choices]

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Name the rows alone. Django would list each row that depends on them, under its table's name."""
        return [str(row) for row in objs], {}, set(), []

    def message_user(
        self, request: HttpRequest, message: Any, level: int | str = messages.INFO, *args: Any, **kwargs: Any
    ) -> None:
        """Shorten Django's own reports of success. Ours go through `messages`."""
        if level == messages.SUCCESS:
            message = _("Deleted.") if "post" in request.POST else _("Saved.")
        super().message_user(request, message, level, *args, **kwargs)

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> Any:
        context |= {"show_save_and_add_another": False, "show_save_and_continue": False}
        return super().render_change_form(request, context, *args, **kwargs)


class LookOnly(PlainPages):
    """For rows that only a service may change."""

    list_per_page = 50
    show_full_result_count = False  # it would count the whole table again

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
