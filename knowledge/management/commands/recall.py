from typing import Any

from django.core.management.base import CommandParser

from config.accounts.grants import OWNER
from config.management.base import FamiliarCommand
from config.projects.folders import as_typed_in_shell
from knowledge.tools import wire
from knowledge.tools.calls import call_tool
from knowledge.tools.catalogue import TOOLS, Recall


class Command(FamiliarCommand):
    help = "Find facts, earlier exchanges and lessons, as an assistant's recall tool does."
    reports = quotes_memory = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("query", metavar="QUERY", nargs="?")
        parser.add_argument("--file", help="a path from the repository's top: what is known about that file")
        parser.add_argument(
            "--project",
            type=as_typed_in_shell,
            help="a name or a folder; only that project, and personal facts",
        )
        parser.add_argument("--since", help="in ISO 8601, such as 2024-03-12")
        parser.add_argument("--until", help="in ISO 8601; a date counts to its end")
        parser.add_argument("--limit", help="default: 10")

    def handle(self, *args: Any, **options: Any) -> None:
        arguments = {name: options[name] for name in Recall.model_fields}
        answer = call_tool(TOOLS["recall"], arguments, grant=OWNER, headers=wire.repository_header())
        self.report(answer, "\n".join(map(_described, answer["results"])) or "Nothing was found.")


def _described(result: dict[str, Any]) -> str:
    about = [
        result["date"],
        result["kind"],
        result["project"],
        result["id"],
        result.get("outdated") and "outdated",
        result.get("shared") and "shared in the repository",
    ]
    rivals = [f"  Disputed by ({rival['date']}): {rival['text']}" for rival in result.get("disputed_by", ())]
    return "\n".join([result["text"], *rivals, "  " + " · ".join(filter(None, about))])
