from datetime import datetime
from typing import Any

from django.core.management.base import CommandParser

from config.accounts.grants import OWNER
from config.errors import FamiliarError
from config.management.base import FamiliarCommand
from config.projects.folders import as_typed_in_shell
from config.zones import day_of
from knowledge.memory.sharing import read_shared_files
from knowledge.search.services import DEFAULT_LIMIT
from knowledge.shapes import Shape
from knowledge.text import shorten
from knowledge.tools.arguments import parse_moment
from knowledge.tools.caller import Caller
from knowledge.tools.searching import search_events, search_knowledge

LINE_LENGTH = 300


class Command(FamiliarCommand):
    help = "Search the facts, or with --events the conversations."
    reports = quotes_memory = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("query", nargs="+", help="a question, or some words")
        parser.add_argument("--domain", help="favour facts of this domain")
        parser.add_argument(
            "--project", type=as_typed_in_shell, help="only this project, and the facts that have none"
        )
        parser.add_argument("--as-of", metavar="TIME", help="what held at this ISO 8601 date or time")
        parser.add_argument("--events", action="store_true", help="search messages and tool results instead")
        parser.add_argument("--limit", type=int, default=DEFAULT_LIMIT, help="default: %(default)s")
        parser.add_argument("--explain", action="store_true", help="show what each score is made of")

    def handle(self, *args: Any, query: list[str], limit: int, explain: bool, **options: Any) -> None:
        filters = {
            name: options[name] for name in ("domain", "project", "as_of") if options[name] is not None
        }
        if options["events"] and filters.keys() - {"project"}:
            raise FamiliarError("--domain and --as-of apply to facts, so not with --events.")
        if "as_of" in filters:
            filters["as_of"] = _moment(filters["as_of"])
        read_shared_files()
        search = search_events if options["events"] else search_knowledge
        found = search(Caller(OWNER), query=" ".join(query), limit=limit, explain=explain, **filters)
        lines = [line for result in found["results"] for line in _describe(result)]
        lines += [
            f"pending           {shorten(capture['content'], LINE_LENGTH)}"
            for capture in found.get("pending", ())
        ]
        remarks = filter(None, (found["suggested_refinement"], found["notice"]))
        self.report(found, "\n".join([*(lines or ["No results."]), *remarks]))


def _moment(text: str) -> datetime:
    try:
        return parse_moment(text)
    except ValueError as error:
        raise FamiliarError(f"{error}.", "--as-of") from error


def _describe(result: Shape) -> list[str]:
    record = result.get("fact") or result["event"]
    day = day_of(parse_moment(record.get("valid_from") or record["occurred_at"]))
    label = "shared in the repository" if record.get("shared") else record.get("domain") or record["role"]
    text = shorten(record["content"], LINE_LENGTH)
    lines = [f"{result['confidence']:4.0%}  {day}  {text}  [{label}]"]
    lines += [
        f"      disputed by: {shorten(rival['content'], LINE_LENGTH)}"
        for rival in result.get("disputed_by", ())
    ]
    if explanation := result.get("explanation"):
        parts = ", ".join(f"{name} {value:+.2f}" for name, value in explanation["signals"].items())
        lines.append(f"      score {result['score']:.2f}: {parts}")
    return lines
