import sys
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import zip_longest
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
    erase,
    finish_erasing,
    is_unfinished,
    plan_erasure,
    plan_redaction,
    redact_found,
)
from config.privacy.preview import describe, describe_spared, find_copies, find_paraphrases
from config.privacy.redaction import storable
from config.projects.folders import as_typed_in_shell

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
        add("--spare", action="append", default=[], metavar="ROW", help="keep this row; may repeat")
        add("--paraphrases", action="store_true", help="also erase the likely paraphrases")
        add("--secrets", action="store_true", help="instead, redact the secrets found in older text")
        add("--dry-run", action="store_true", help="only show what would change")
        add("--yes", "-y", action="store_true", help="do not ask")

    def handle(self, *args: Any, secrets: bool, dry_run: bool, yes: bool, **options: Any) -> None:
        target = _target(options)
        if secrets and target:
            raise FamiliarError("This goes alone. Erase the rest with a second command.", "--secrets")
        if not (target or secrets or dry_run) and is_unfinished():
            finish_erasing()
            self.report({"erased": True}, "The interrupted erase is finished.")
            return
        if secrets:
            recheck.check_stored_text(float("inf"))
        plan = plan_redaction() if secrets else plan_erasure(target=target)
        offered = find_paraphrases(plan)
        if options["paraphrases"] and offered:
            plan, offered = plan_erasure(target=_with(target, offered)), []
        shown = self._show(plan, offered)
        may_ask = sys.stdin.isatty() and not (self.as_json or yes or dry_run)
        if may_ask and offered and _agrees("Erase the likely paraphrases too?"):
            plan = plan_erasure(target=_with(target, offered))
            shown = self._show(plan, [])
        is_agreed = not dry_run and (yes or (may_ask and _agrees("Go ahead? It cannot be undone.")))
        if is_agreed:
            plan = redact_found() if secrets else erase(target=plan.target)
        result = {"erased": is_agreed, **shown, **asdict(find_copies(plan))}
        self.report(result, "\n".join(_outcome(result)))
        if not (is_agreed or dry_run or may_ask):
            raise FamiliarError(
                "There is no terminal to ask in, so nothing was erased. Add --yes to go ahead."
            )

    def _show(self, plan: Plan, offered: list[Paraphrase]) -> dict[str, Any]:
        """Print the preview, and return it as JSON. An assistant may read either, so secrets are withheld."""
        shown: dict[str, Any] = recheck.withhold(
            {
                "places": [*map(asdict, describe(plan, most=None if self.as_json else MOST_SHOWN))],
                "spared": [*map(asdict, describe_spared(plan))],
                "paraphrases": [*map(asdict, offered)],
            }
        )
        lines = [line for place in shown["places"] for line in _about_place(place)]
        if any(row for place in shown["places"] for row in place["rows"]):
            lines.append("To keep a row, add --spare and the name in its brackets.")
        if offered:
            lines.append("Likely paraphrases, which stay unless you add their flags or --paraphrases:")
            lines += _about_paraphrases(shown["paraphrases"])
        if plan.looks_common:
            lines.append("These words are short or common. Check that all of this should go.")
        if not shown["places"]:
            lines.insert(0, "Nothing in the store holds it.")
        if not self.as_json:
            self.stdout.write(printable("\n".join(lines)))
        return shown


def _target(options: dict[str, Any]) -> Target:
    phrase = [" ".join(options["words"])] if options["words"] else []
    return Target(
        words=(*phrase, *options["phrases"]),
        facts=tuple(map(storable, options["fact"])),
        messages=tuple(map(storable, options["message"])),
        conversation=storable(options["conversation"]).strip(),
        project=storable(options["project"]).strip(),
        spared=tuple(row.strip("[] ") for row in options["spare"]),
    )


def _with(target: Target, paraphrases: list[Paraphrase]) -> Target:
    return replace(
        target,
        facts=(*target.facts, *(one.id for one in paraphrases if one.kind == "fact")),
        messages=(*target.messages, *(one.id for one in paraphrases if one.kind == "message")),
    )


def _about_place(place: dict[str, Any]) -> list[str]:
    lines = [f"{place['name']}: {place['count']} to be {'deleted' if place['is_deleted'] else 'edited'}"]
    for excerpt, row in zip_longest(place["excerpts"], place["rows"]):
        lines.append(f"  {excerpt}  [{row}]" if row else f"  {excerpt}")
    if len(place["excerpts"]) == MOST_SHOWN < place["count"]:
        lines.append("  … (--json lists them all)")
    return lines


def _about_paraphrases(paraphrases: list[dict[str, str]]) -> list[str]:
    return [f"  --{one['kind']} {one['id']}  {one['text']}" for one in paraphrases]


def _outcome(result: dict[str, Any]) -> list[str]:
    """Say what was done, and name all that is left."""
    lines = ["Done." if result["erased"] else "Nothing was changed."]
    if result["spared"]:
        lines.append("These stay, as you asked:")
        lines += [f"  {excerpt}" for place in result["spared"] for excerpt in place["excerpts"]]
    if result["erased"] and result["paraphrases"]:
        lines.append("These were left, and may say the same in other words:")
        lines += _about_paraphrases(result["paraphrases"])
    if result["files"]:
        lines += ["These files still hold it. Edit or delete them yourself:", *result["files"]]
    if result["backups"]:
        lines += ["These backups still hold it. Delete them to be rid of it:", *result["backups"]]
    return lines


def _agrees(question: str) -> bool:
    with suppress(EOFError):
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    return False
