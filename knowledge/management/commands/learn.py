import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone
from tqdm import tqdm

from config.assistants import ASSISTANTS
from config.errors import FamiliarError
from config.management.base import FamiliarCommand
from config.server.discovery import command_name
from knowledge.consolidation.recent import Unheard, find_unheard, record_unheard
from knowledge.consolidation.run import read_imported
from knowledge.language.reader import has_model

DAYS, MOST = 30, 30
LONGEST_AGO = 36_500


class Command(FamiliarCommand):
    help = "Learn from the recent conversations that your assistants held without Familiar."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("clients", metavar="CLIENT", nargs="*", help="default: every assistant")
        parser.add_argument("--days", type=int, default=DAYS, help=f"how far back to look (default: {DAYS})")
        parser.add_argument("--limit", type=int, default=MOST, help=f"the most to read (default: {MOST})")
        parser.add_argument("--yes", action="store_true", help="read them without asking")

    def handle(self, *args: Any, clients: list[str], days: int, limit: int, **options: Any) -> None:
        if unknown := [name for name in clients if name not in ASSISTANTS]:
            raise FamiliarError(f"{unknown[0]!r} is none of these: {', '.join(ASSISTANTS)}.", "CLIENT")
        if min(days, limit) < 1:
            raise FamiliarError("It must be at least 1.", "--days" if days < 1 else "--limit")
        since = timezone.now() - timedelta(days=min(days, LONGEST_AGO))
        found = find_unheard(map(ASSISTANTS.__getitem__, clients or ASSISTANTS), since=since, most=limit)
        calls = sum(has_model(one.assistant.name) for one in found)
        counts = {"conversations": len(found), "model_calls": calls, "read": 0, "facts": 0}
        if not found:
            if options["verbosity"]:  # `install` has nothing to offer then
                self.report(counts, f"The last {days} days hold no conversation that is new to Familiar.")
            return
        offer = _offer(found, calls)
        if options["yes"] and not self.as_json:
            self.stdout.write(offer)
        if options["yes"] or self._agrees(offer):
            self._read(found, counts)
        else:
            command = " ".join([command_name(), "learn", *clients, "--yes"])
            self.report(counts, f"{offer} To go ahead, run `{command}`.")

    def _agrees(self, offer: str) -> bool:
        if not self.as_json and all(stream.isatty() for stream in (sys.stdin, sys.stdout)):
            with suppress(EOFError):
                return input(f"\n{offer} Read them now? [Y/n] ").strip().lower() in ("", "y", "yes")
        return False

    def _read(self, found: Sequence[Unheard], counts: dict[str, int]) -> None:
        record_unheard(found)
        with tqdm(total=len(found), desc="Reading", unit=" conversations", disable=self.as_json) as bar:
            on_wait = partial(bar.write, file=sys.stderr)
            done = read_imported([one.id for one in found], on_read=bar.update, on_wait=on_wait)
        read = len(found) - done.unread
        lines = [f"Conversations read: {read}. New facts: {done.facts}."]
        if done.unread:
            lines.append(f"The other {done.unread} wait for the model, and are read later: {done.reason}")
        if done.facts:
            lines.append(f"`{command_name()} open` shows them, to keep, edit, move or drop.")
        self.report(counts | {"read": read, "facts": done.facts}, "\n".join(lines))


def _offer(found: Sequence[Unheard], calls: int) -> str:
    held = Counter(one.assistant.title for one in found)
    listed = ", ".join(f"{count} in {title}" for title, count in held.items())
    cost = f"at most {calls} model call{'s' * (calls != 1)}" if calls else "no model call"
    return f"Familiar can learn from your recent conversations ({listed}). That takes {cost}."
