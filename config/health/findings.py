"""The apps' checks, which `doctor` and the home page show."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum

from django.utils.translation import gettext as _

from config.extending import additions
from config.privacy.redaction import scrub

logger = logging.getLogger(__name__)


class Level(StrEnum):
    OK = "ok"
    OFFER = "offer"  # nothing is wrong, but there is something to gain; `init` shows these too
    WARNING = "warning"
    FAULT = "fault"


@dataclass(frozen=True)
class Finding:
    name: str
    level: Level
    detail: str
    cure: str = ""


Check = Callable[[], Iterable[Finding]]


def collect() -> list[Finding]:
    return [finding for check in additions().checks for finding in _run(check)]


def _run(check: Check) -> list[Finding]:
    """Checks are wanted most when something is broken, so one that fails must not hide the others."""
    try:
        return list(check())
    except Exception as error:
        logger.exception("The check %s failed", check.__module__)
        detail = _("This check failed: %(reason)s") % {"reason": scrub(str(error))}
        return [Finding(check.__module__, Level.FAULT, detail, _("logs/familiar.log has the details."))]
