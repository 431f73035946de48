from typing import Any

from config.accounts.grants import OWNER
from config.management.base import FamiliarCommand
from knowledge.memory.stats import get_stats


class Command(FamiliarCommand):
    help = "Count what is remembered."
    reports = True

    def handle(self, *args: Any, **options: Any) -> None:
        stats = get_stats(OWNER)
        lines = [
            f"Facts: {stats['facts']['active_latest']} active, {stats['facts']['total']} with their history",
            *(f"  {row['domain']}: {row['count']}" for row in stats["domain_distribution"]),
            *(
                f"{name.capitalize()}: {stats[name]}"
                for name in ("pending", "conflicts", "entities", "consolidations")
            ),
            f"Model calls in 24 hours: {stats['model_calls']['last_24_hours']} "
            f"of {stats['model_calls']['limit']}",
        ]
        self.report(stats, "\n".join(lines))
