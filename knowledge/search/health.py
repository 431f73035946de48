"""What `doctor` and the home page say about search."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from config.health.findings import Finding, Level
from knowledge.options import current
from knowledge.search import index
from knowledge.search.embedding.loading import last_trouble
from knowledge.search.engines.base import Step

# A running server clears this many within seconds.
ORDINARY_BACKLOG = 1000


def check_search() -> Iterator[Finding]:
    options = current().search
    model = options.model.strip()
    trouble = last_trouble((model, options.endpoint)) if model else None
    yield _model_finding(model, trouble)
    index.ensure_installed()
    waiting = index.count_waiting(Step.TERMS) + (index.count_waiting(Step.VECTOR) if trouble == "" else 0)
    if waiting > ORDINARY_BACKLOG:
        detail = _("%(count)d records are not fully indexed yet.") % {"count": waiting}
        cure = _("Leave the server running, or run `familiar reindex`.")
        yield Finding(_("Search index"), Level.WARNING, detail, cure)
    else:
        yield Finding(_("Search index"), Level.OK, _("Up to date."))


def _model_finding(model: str, trouble: str | None) -> Finding:
    name = _("Embedding model")
    if not model:
        return Finding(name, Level.OK, _("None is set, so search is by keywords only."))
    if trouble is None:
        detail = _("%(model)s will be fetched when the server starts, or by `familiar reindex`.")
        return Finding(name, Level.OK, detail % {"model": model})
    if trouble:
        detail = _("Search is by keywords only. %(trouble)s") % {"trouble": trouble}
        cure = _("Check the network and the search settings, then run `familiar reindex`.")
        return Finding(name, Level.WARNING, detail, cure)
    return Finding(name, Level.OK, model)
