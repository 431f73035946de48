"""The admin's forms. A stored secret is never put back into a page."""

import shlex
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import ValidationError
from django.utils.dates import WEEKDAYS
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from nudges.addresses import origin
from nudges.models import Backend, Channel, ToolServer
from nudges.services import validate_channel


def _secret_input() -> forms.PasswordInput:
    return forms.PasswordInput(attrs={"autocomplete": "new-password", "class": "vTextField"})


class SecretForm(forms.ModelForm):
    """Leaving the `secret` field empty keeps the stored value, unless `forget` is ticked."""

    secret: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.stored: str = getattr(self.instance, self.secret)
        self.initial = {name: value for name, value in self.initial.items() if name != self.secret}
        if self.stored and self.secret in self.fields:
            host, saved = "" if self.secret == "token" else origin(self.stored), _("(saved)")
            self.fields[self.secret].widget.attrs["placeholder"] = f"{host} {saved}".strip()

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.cleaned_data.get(self.secret) == "" and not self.cleaned_data.get("forget"):
            self.cleaned_data[self.secret] = self.stored
        return self.cleaned_data


class DomainsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        names = super().clean(value).replace("，", ",").split(",")
        return [name.strip() for name in names if name.strip()]


class ZoneInput(forms.TextInput):
    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        zones = format_html_join(
            "", '<option value="{}">', ((name,) for name in sorted(available_timezones()))
        )
        return format_html('{}<datalist id="zones">{}</datalist>', super().render(*args, **kwargs), zones)


class NudgeForm(SecretForm):
    secret = "data_url"

    quiet_days = forms.TypedMultipleChoiceField(
        label=_("Quiet days"),
        choices=WEEKDAYS.items(),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    domains = DomainsField(
        label=_("Allowed memory domains"),
        required=False,
        help_text=_("Separate them with commas; “commands” allows lessons. Empty allows all."),
    )
    forget = forms.BooleanField(label=_("Remove the saved data address"), required=False)

    class Meta:
        widgets = {
            "message": forms.Textarea(attrs={"rows": 4, "class": "vLargeTextField"}),
            "time_zone": ZoneInput(attrs={"list": "zones"}),
            "quiet_start": forms.TimeInput(attrs={"type": "time"}, format="%H:%M"),
            "quiet_end": forms.TimeInput(attrs={"type": "time"}, format="%H:%M"),
            "data_url": _secret_input(),
        }


class BackendForm(SecretForm):
    secret = "token"

    forget = forms.BooleanField(label=_("Remove the saved token"), required=False)

    class Meta:
        widgets = {"token": _secret_input(), "persona": forms.Textarea(attrs={"rows": 3})}

    def clean(self) -> dict[str, Any]:
        kept = self.stored and self.cleaned_data.get("token") == "" and not self.cleaned_data.get("forget")
        if kept and {"url", "kind"} & set(self.changed_data):
            self.add_error("token", _("Give the token again with a new address."))
        if "context_tokens" in self.cleaned_data and self.cleaned_data["context_tokens"] is None:
            self.cleaned_data["context_tokens"] = self.instance.context_tokens
        return super().clean()


class ToolServerForm(forms.Form):
    """What was typed after a failed try stays in the form, the token too: none of it is stored yet."""

    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("Any, such as To-dos."))
    place = forms.CharField(
        label=_("Address or command"),
        help_text=_("Such as https://example.com/mcp, or the command that starts it on this computer."),
        widget=forms.TextInput({"autocapitalize": "off", "spellcheck": "false"}),
    )
    token = forms.CharField(
        label=_("Token"),
        required=False,
        help_text=_("For an address that needs one. Once saved, it is never shown again."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )
    env = forms.CharField(
        label=_("Variables"),
        required=False,
        help_text=_("For a command that needs them: one NAME=value a line. They are never shown again."),
        widget=forms.Textarea({"rows": 2, "autocapitalize": "off", "spellcheck": "false"}),
    )

    def clean_place(self) -> dict[str, Any]:
        typed = self.cleaned_data["place"]
        if typed.lower().startswith(("http://", "https://")):
            return {"url": typed}
        words = shlex.shlex(typed, posix=True)
        words.whitespace_split, words.commenters = True, ""
        words.escape = ""  # a backslash belongs to a Windows path
        try:
            return {"command": list(words)}
        except ValueError:
            raise ValidationError(_("A quotation mark is not closed.")) from None

    def clean_env(self) -> dict[str, str]:
        variables = {}
        for line in filter(str.strip, self.cleaned_data["env"].splitlines()):
            name, equals, value = line.partition("=")
            if not equals or not name.strip().isidentifier():
                raise ValidationError(_("Write each variable as NAME=value, on a line of its own."))
            variables[name.strip()] = value.strip().strip("\"'")
        return variables

    def to_server(self, backend: Backend) -> ToolServer | None:
        """Return the unsaved server, if the form is valid. It is to replace any other of its name."""
        if not self.is_valid():
            return None
        given = self.cleaned_data
        server = ToolServer(backend=backend, token=given["token"], env=given["env"], **given["place"])
        try:
            server.full_clean(exclude=["name"])
        except ValidationError as error:
            for field, faults in error.message_dict.items():
                self.add_error(field if field in self.fields else "place", ValidationError(faults))
            return None
        server.name = given["name"]
        # With only a new token or new variables, it is the same server.
        if same := backend.tool_servers.filter(name=server.name, url=server.url).first():
            server.allowed_tools = same.allowed_tools if same.command == server.command else []
        return server


class ChannelForm(SecretForm):
    secret = "address"

    class Meta:
        widgets = {"address": _secret_input()}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if isinstance(kind := self.fields.get("kind"), forms.ChoiceField):
            # A phone or browser adds itself, from the subscribe page.
            kind.choices = [choice for choice in Channel.Kind.choices if choice[0] != Channel.Kind.WEB_PUSH]

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if "address" in cleaned and not self.has_error("kind"):
            validate_channel(
                Channel(kind=cleaned.get("kind", self.instance.kind), address=cleaned["address"])
            )
        return cleaned
