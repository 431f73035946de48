import sys
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from django.core.management.base import CommandParser

from config.errors import FamiliarError
from config.management.base import FamiliarCommand
from config.management.terminal import printable
from config.privacy import recheck
from config.privacy.erasing import (
    Paraphrase,
    Plan,
    Target,
    describe,
    erase,
    find_paraphrases,
    plan_erasure,
    plan_redaction,
    redact_found,
)
from config.projects import as_typed_in_shell

MOST_SHOWN = 20


class Command(FamiliarCommand):
    help = "Erase words, a fact, a conversation or a project for good, after showing what will go."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("words", nargs="*", metavar="WORDS", help="a phrase, wherever it stands")
        add("--words", dest="phrases", action="append", default=[], metavar="WORDS", help="another phrase")
        add("--fact", action="append", default=[], metavar="ID", help="with its sources; may repeat")
        add("--message", action="append", default=[], metavar="ID", help="one message; may repeat")
        add("--conversation", "--session", default="", metavar="ID", help="with the facts told only there")
        add("--project", default="", type=as_typed_in_shell, metavar="NAME", help="a name or a folder")
        add("--paraphrases", action="store_true", help="also erase the likely paraphrases")
        add("--secrets", action="store_true", help="instead, redact the secrets found in older text")
        add("--dry-run", action="store_true", help="only show what would change")
        add("--yes", "-y", action="store_true", help="do not ask")

    def handle(self, *args: Any, secrets: bool, dry_run: bool, yes: bool, **options: Any) -> None:
        target = Target(
            words=(*([" ".join(options["words"])] if options["words"] else []), *options["phrases"]),
            facts=tuple(options["fact"]),
            messages=tuple(options["message"]),
            conversation=options["conversation"].strip(),
            project=options["project"].strip(),
        )
        if secrets and target != Target():
            raise FamiliarError("This goes alone. Erase the rest with a second command.", "--secrets")
        if secrets:
            recheck.check_stored_text(float("inf"))
        plan = plan_redaction() if secrets else plan_erasure(target=target)
        offered = find_paraphrases(plan)
        if options["paraphrases"]:
            plan, offered = plan_erasure(target=_with(target, offered)), []
        shown = self._show(plan, offered)
        may_ask = sys.stdin.isatty() and not (self.as_json or yes or dry_run)
        if may_ask and offered and _agrees("Erase the likely paraphrases too?"):
            plan = plan_erasure(target=_with(target, offered))
            self._show(plan, [])
        is_agreed = not dry_run and (yes or (may_ask and _agrees("Go ahead? It cannot be undone.")))
        if is_agreed:
            plan = redact_found() if secrets else erase(target=plan.target)
        backups = [str(path) for path in plan.backups()]
        lines = ["Done." if is_agreed else "Nothing was changed."]
        if backups:
            lines += ["These backups still hold it. Delete them to be rid of it:", *backups]
        self.report({"erased": is_agreed, **shown, "backups": backups}, "\n".join(lines))
        if not (is_agreed or dry_run or may_ask):
            raise FamiliarError(
                "There is no terminal to ask in, so nothing was erased. Add --yes to go ahead."
            )

    def _show(self, plan: Plan, offered: list[Paraphrase]) -> dict[str, Any]:
        places = describe(plan, most=None if self.as_json else MOST_SHOWN)
        # An assistant may be the one who reads this.
        shown: dict[str, Any] = recheck.withhold(
            {"places": [*map(asdict, places)], "paraphrases": [*map(asdict, offered)]}
        )
        lines = [] if places else ["Nothing in the store holds it."]
        for place in shown["places"]:
            fate = "deleted" if place["is_deleted"] else "edited"
            lines += [
                f"{place['name']}: {place['count']} to be {fate}",
                *(f"  {text}" for text in place["excerpts"]),
            ]
            lines += ["  … (--json lists them all)"] * (len(place["excerpts"]) == MOST_SHOWN < place["count"])
        if offered:
            lines.append("Likely paraphrases, which stay unless you add their flags or --paraphrases:")
            lines += [f"  --{one['kind']} {one['id']}  {one['text']}" for one in shown["paraphrases"]]
        if plan.looks_common:
            lines.append("These words are short or common. Check that all of this should go.")
        if not self.as_json:
            self.stdout.write(printable("\n".join(lines)))
        return shown


def _with(target: Target, paraphrases: list[Paraphrase]) -> Target:
    return replace(
        target,
        facts=(*target.facts, *(one.id for one in paraphrases if one.kind == "fact")),
        messages=(*target.messages, *(one.id for one in paraphrases if one.kind == "message")),
    )


def _agrees(question: str) -> bool:
    with suppress(EOFError):
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    return False
