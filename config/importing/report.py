"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from config.privacy.redaction import scrub

PROBLEMS_LISTED = 100


@dataclass
class Report:
    """`added` and `already_known` count by a plural noun, such as "facts"."""

    format: str = ""
    dry_run: bool = False
    added: Counter[str] = field(default_factory=Counter)
    already_known: Counter[str] = field(default_factory=Counter)
    skipped: int = 0
    problems: list[dict[str, str]] = field(default_factory=list)

    def skip(self, position: str, reason: str) -> None:
        self.skipped += 1
        if len(self.problems) < PROBLEMS_LISTED:
            self.problems.append({"position": scrub(position), "reason": scrub(reason)})

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"added": dict(+self.added), "already_known": dict(+self.already_known)}

    def as_text(self) -> str:
        verb = "Would add" if self.dry_run else "Added"
        lines = [f"Format: {self.format}", f"{verb}: {_listed(self.added) or 'nothing'}"]
        if known := _listed(self.already_known):
            lines.append(f"Already known: {known}")
        if self.skipped:
            lines.append(f"Skipped: {self.skipped:,}")
            lines += [f"  {problem['position']}: {problem['reason']}" for problem in self.problems]
        if self.skipped > len(self.problems):
            lines.append(f"  and {self.skipped - len(self.problems):,} more")
        return "\n".join(lines)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{noun.replace('_', ' ')} {count:,}" for noun, count in counts.items() if count)
