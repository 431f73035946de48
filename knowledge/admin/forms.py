"""What the person types. The services check it again."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from config.accounts.grants import OWNER
from knowledge import limits
from knowledge.admin.labels import label


class TextArea(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 3, "autofocus": True})

    def to_python(self, value: Any) -> str:
        """Browsers send CRLF, which would make untouched text look corrected."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class DomainForm(forms.Form):
    """Its `domain` offers those that are configured or in use."""

    no_domain: Any = None  # the title of the empty choice, if there is one

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        from knowledge.context.stats import get_schemas  # too slow to load for every command

        super().__init__(*args, **kwargs)
        self.label_suffix = ""
        names = [domain["name"] for domain in get_schemas(OWNER)["domains"]] + [self.initial.get("domain")]
        choices = [(name, label(name, "domain")) for name in dict.fromkeys(names) if name]
        self.fields["domain"].choices = [("", self.no_domain), *choices] if self.no_domain else choices  # type: ignore[attr-defined]


class FactForm(DomainForm):
    content = TextArea(
        label=_("Fact"),
        max_length=limits.FACT_LENGTH,
        help_text=_("One short sentence that makes sense by itself."),
    )
    domain = forms.ChoiceField(
        label=_("Domain"),
        required=False,
        help_text=_("What it is about. A token can be limited to some domains."),
    )
    importance = forms.FloatField(
        label=_("Importance"),
        required=False,
        min_value=0,
        max_value=1,
        help_text=_("From 0 to 1. Important facts come first in the briefing, and do not fade with age."),
    )


class AddFactForm(FactForm):
    no_domain = _("Choose for me")
    project = forms.CharField(
        label=_("Project"),
        required=False,
        max_length=limits.PROJECT_LENGTH,
        help_text=_("Leave it empty unless the fact holds in one project only."),
    )


class RetractForm(forms.Form):
    reason = forms.CharField(
        label=_("Reason"),
        label_suffix="",
        required=False,
        max_length=limits.CONTEXT_LENGTH,
        help_text=_("Optional. It is kept in the history."),
    )


class CorrectFactForm(RetractForm, FactForm):
    pass


class SearchForm(DomainForm):
    no_domain = _("Any")
    q = forms.CharField(required=False, max_length=limits.QUERY_LENGTH)
    domain = forms.ChoiceField(label=_("Favour a domain"), required=False)
    project = forms.CharField(label=_("Project"), required=False, max_length=limits.PROJECT_LENGTH)
    as_of = forms.DateField(
        label=_("As it was on"), required=False, widget=forms.DateInput(attrs={"type": "date"})
    )


class AliasForm(forms.Form):
    name = forms.CharField(label=_("Another name"), max_length=limits.NAME_LENGTH)


class ImportForm(forms.Form):
    file = forms.FileField(label=_("File"))
    dry_run = forms.BooleanField(label=_("Only show what would be added"), required=False)
