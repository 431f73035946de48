from typing import Any

from config.accounts.grants import OWNER
from config.management.base import FamiliarCommand
from knowledge.consolidation.report import consolidate_and_report
from knowledge.context.lines import quote
from knowledge.tools.caller import Caller


class Command(FamiliarCommand):
    help = "File every captured fact into long-term memory."
    reports = True

    def handle(self, *args: Any, **options: Any) -> None:
        result = consolidate_and_report(Caller(OWNER))
        lines = [result["skip_reason"] or result["summary"] or "No new facts."]
        if result["supersessions"]:
            lines.append(f"Replaced {result['supersessions']}.")
        if result["fallback_reason"]:
            lines.append(f"The built-in rules stood in for the model: {result['fallback_reason']}")
        lines += [
            f"Conflict: {quote(pair['older']['content'])} or {quote(pair['newer']['content'])}"
            for pair in result["conflicts"]
        ]
        self.report(result, "\n".join(lines))
