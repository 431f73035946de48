from dataclasses import asdict
from pathlib import Path
from typing import Any

from config.errors import FamiliarError
from config.health.findings import Finding, Level
from config.management.base import FamiliarCommand


class Command(FamiliarCommand):
    help = "Check the installation, and say how to mend each fault."
    reports = True
    needs_store = False  # a broken store is one of the things to report

    def handle(self, *args: Any, **options: Any) -> None:
        from config.health.doctor import examine  # loads the MCP SDK, which `familiar help` need not

        findings = examine(folder=Path.cwd())
        faults = [str(finding.name) for finding in findings if finding.level is Level.FAULT]
        data = {"ok": not faults, "findings": [asdict(finding) for finding in findings]}
        self.report(data, "\n".join(map(_describe, findings)))
        if faults:
            self.stdout.flush()
            raise FamiliarError(f"Faults were found in: {', '.join(faults)}.")


def _describe(finding: Finding) -> str:
    line = f"{finding.level:<8} {finding.name}: {finding.detail}"
    return f"{line}\n{'':<8} {finding.cure}" if finding.cure else line
