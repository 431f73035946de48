"""What `doctor` and the home page say about search."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from config.health.findings import Finding, Level
from knowledge.options import ENGLISH_MODEL, MULTILINGUAL_MODEL, current
from knowledge.search import index
from knowledge.search.embedding.files import megabytes_fetched
from knowledge.search.embedding.loading import last_trouble, store_languages, wanted_models
from knowledge.search.engines import engine_for
from knowledge.search.engines.base import Step

# A running server clears this many within seconds.
ORDINARY_BACKLOG = 1000


def check_search() -> Iterator[Finding]:
    index.ensure_installed()
    troubles = {model: last_trouble(model, current().search.endpoint) for model in wanted_models()}
    yield _model_finding(troubles)
    waiting = index.count_waiting(Step.TERMS) + (
        index.count_waiting(Step.VECTOR) if "" in troubles.values() else 0
    )
    if waiting > ORDINARY_BACKLOG:
        total = max(waiting, sum(engine_for(model).count_records() for model in index.INDEXED))
        detail = _(
            "%(done)d of %(total)d records are indexed. Search works meanwhile, and may miss the rest."
        )
        cure = _("Leave the server running, or run `familiar reindex`.")
        yield Finding(
            _("Search index"), Level.WARNING, detail % {"done": total - waiting, "total": total}, cure
        )
    else:
        yield Finding(_("Search index"), Level.OK, _("Up to date."))


def _model_finding(troubles: dict[str, str | None]) -> Finding:
    name = _("Embedding model")
    working = [model for model, trouble in troubles.items() if trouble == ""]
    if not troubles:
        return Finding(name, Level.OK, _("None is set, so search is by keywords only."))
    if failures := " ".join(dict.fromkeys(filter(None, troubles.values()))):
        detail = (
            _("Search goes on with %(model)s. %(trouble)s")
            if working
            else _("Search is by keywords only. %(trouble)s")
        )
        cure = _(
            "Check the network and the search settings, then run `familiar reindex`. If the hub is out of "
            "reach, set HF_ENDPOINT in .env to a mirror, or give a folder with the model as “Embedding "
            "model” in Settings."
        )
        return Finding(name, Level.WARNING, detail % {"model": "".join(working), "trouble": failures}, cure)
    if MULTILINGUAL_MODEL in troubles and MULTILINGUAL_MODEL not in working:
        detail = _("Other languages than English need %(model)s, of which %(size)d of 485 MB are here.")
        values = {"model": MULTILINGUAL_MODEL, "size": megabytes_fetched(MULTILINGUAL_MODEL)}
        return Finding(
            name, Level.WARNING, detail % values, _("Leave the server running, or run `familiar reindex`.")
        )
    if not working:
        detail = _("%(model)s will be fetched when the server starts, or by `familiar reindex`.")
        return Finding(name, Level.OK, detail % {"model": ", ".join(troubles)})
    if list(troubles) == [ENGLISH_MODEL] and store_languages():
        detail = _("%(model)s reads only English, so your other languages are searched by keywords only.")
        cure = _("Turn on “Add a multilingual model when needed” in Settings.")
        return Finding(name, Level.OFFER, detail % {"model": ENGLISH_MODEL}, cure)
    return Finding(name, Level.OK, ", ".join(working))
