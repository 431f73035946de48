"""What the knowledge app adds to the home page."""

from config.health import findings
from knowledge.transfer.predecessors import offer_import


def register() -> None:
    findings.register(offer_import)
