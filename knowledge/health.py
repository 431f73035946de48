"""What `doctor` and the home page say about consolidation."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from config.health.findings import Finding, Level
from knowledge.language.reader import ready_provider
from knowledge.language.usage import ProviderError, calls_today, provider_name, uses_model
from knowledge.models import Capture, Fact, ModelCall
from knowledge.options import current


def check_consolidation() -> Iterator[Finding]:
    yield _provider()
    if count := Capture.objects.filter(fact=None).exclude(error="").count():
        yield Finding(
            _("Consolidation"),
            Level.WARNING,
            _("Captures that could not be filed and were set aside: %(count)d.") % {"count": count},
            _("logs/familiar.log says why. Capture them again in other words."),
        )


def _provider() -> Finding:
    title = _("Provider")
    if not uses_model():
        return Finding(title, Level.OK, _("The heuristic sorts facts. No model is called."))
    figures = {
        "name": provider_name(),
        "calls": calls_today(),
        "cap": current().intelligence.max_calls_per_day,
    }
    try:
        ready_provider()
        last = (
            ModelCall.objects.filter(started_at__gt=timezone.now() - timedelta(days=7))
            .order_by("started_at")
            .last()
        )
        problem = last.error if last else ""
    except ProviderError as error:
        problem = str(error)
    if not problem:
        return Finding(
            title,
            Level.OK,
            _("%(name)s sorts facts. Model calls in 24 hours: %(calls)d of %(cap)d.") % figures,
        )
    figures |= {"problem": problem, "count": Fact.objects.filter(awaits_model=True).count()}
    detail = _("The heuristic stands in for %(name)s: %(problem)s Facts for the model to revisit: %(count)d.")
    if calls_today() >= current().intelligence.max_calls_per_day:
        cure = _("Wait, or raise intelligence.max_calls_per_day in Settings.")
    elif provider_name() == "cli":
        cure = _(
            "Install Claude Code and log in, or give its path as intelligence.cli.command, or choose "
            "another provider."
        )
    else:
        cure = _("Check intelligence.api in Settings, or choose another provider.")
    return Finding(title, Level.WARNING, detail % figures, cure)
