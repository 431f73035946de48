"""What the knowledge app adds to the home page."""

from config.health import findings
from config.site import overview
from knowledge.admin.overview import knowledge_overview
from knowledge.transfer.predecessors import offer_import


def register() -> None:
    findings.register(offer_import)
    overview.register(knowledge_overview)
