"""What the knowledge app adds to the home page."""

from config.admin import home
from config.health import findings
from knowledge.admin.overview import knowledge_overview
from knowledge.transfer.predecessors import offer_import


def register() -> None:
    findings.register(offer_import)
    home.register(knowledge_overview)
