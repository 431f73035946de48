"""What `doctor`, `install` and the home page say about the model, consolidation and shared files."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice

from django.utils import timezone
from django.utils.translation import gettext as _

from config.assistants.asking import AssistantModel, find_model, installed_models
from config.errors import FamiliarError
from config.health.findings import Finding, Level
from knowledge.language.meaning import HEURISTIC
from knowledge.language.reader import NOBODY, check_cap, provider_for, provider_name
from knowledge.memory.sharing import read_shared_files, skipped_files
from knowledge.models import Capture, Fact, ModelCall, Session
from knowledge.options import current

MOST_NAMED = 10


def check_consolidation() -> Iterator[Finding]:
    yield _provider()
    yield from _skipped_shared_files()
    for program in _assistant_models():
        for problem in program.check():
            yield Finding(_("Provider"), Level.WARNING, problem.detail, problem.cure)
    if count := Capture.objects.filter(fact=None).exclude(error="").count():
        yield Finding(
            _("Consolidation"),
            Level.WARNING,
            _("Captures that could not be filed and were set aside: %(count)d.") % {"count": count},
            _("logs/familiar.log says why. Capture them again in other words."),
        )


def _skipped_shared_files() -> Iterator[Finding]:
    read_shared_files()
    for path, cause in islice(skipped_files(), MOST_NAMED):
        detail = _("Skipped %(path)s: %(cause)s") % {"path": path, "cause": cause}
        yield Finding(_("Shared facts"), Level.WARNING, detail, _("Mend or remove that file."))


def model_notice() -> str:
    if provider_name() == HEURISTIC:
        return "The provider is the built-in rules, so Familiar makes no model calls."
    options, titles = current().intelligence, [program.title for program in _assistant_models()]
    if provider_name() != "cli":
        reader = options.api.base_url
    elif options.cli.command:
        reader = f"`{options.cli.command}`"
    elif titles:
        reader = f"the assistant that held it ({', '.join(titles)}), on your login"
    else:
        return "No assistant here can be a model, so Familiar makes no model calls and keeps what is certain."
    return (
        f"To learn from a conversation, Familiar will send a redacted digest of it to {reader}, in at most "
        f"{options.max_calls_per_day} model calls a day. For none, choose the provider “Built-in rules” in "
        "Settings."
    )


def _assistant_models() -> list[AssistantModel]:
    if provider_name() != "cli":
        return []
    try:
        command = current().intelligence.cli.command
        return [find_model("", command)] if command else installed_models()
    except FamiliarError:
        return []


def _provider() -> Finding:
    title = _("Provider")
    if provider_name() == HEURISTIC:
        return Finding(title, Level.OK, _("No model is called. Only what is certain is kept."))
    waiting = Session.objects.exclude(due_at=None).exclude(waits_because="").order_by("-last_activity_at")
    calls, cap = ModelCall.count_today(), current().intelligence.max_calls_per_day
    if problem := _problem() or waiting.values_list("waits_because", flat=True).first():
        counts = {"conversations": waiting.count(), "facts": Fact.objects.filter(awaits_model=True).count()}
        waits = _("Waiting for the model: %(conversations)d conversations and %(facts)d facts.") % counts
        return Finding(title, Level.WARNING, f"{problem} {waits}", _cure(is_capped=calls >= cap))
    readers = [f"{program.title} ({program.login()})" for program in _assistant_models()]
    figures = {"name": ", ".join(readers) or current().intelligence.api.model, "calls": calls, "cap": cap}
    detail = _("Conversations are read by %(name)s. Model calls in 24 hours: %(calls)d of %(cap)d.")
    return Finding(title, Level.OK, detail % figures)


def _problem() -> str:
    try:
        provider_for(NOBODY)
        check_cap()
    except FamiliarError as error:
        return str(error)
    lately = ModelCall.objects.filter(started_at__gt=timezone.now() - timedelta(days=7))
    return lately.order_by("started_at").values_list("error", flat=True).last() or ""


def _cure(*, is_capped: bool) -> str:
    if is_capped:
        return _("Wait, or raise “Model calls a day” in Settings.")
    if provider_name() == "cli":
        return _(
            "Install your assistant and log in, or give its path as “Command” in Settings, or choose "
            "another provider."
        )
    return _("Check “An endpoint as the provider” in Settings, or choose another provider.")
