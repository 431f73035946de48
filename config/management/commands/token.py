from typing import Any

from django.core.management.base import CommandParser

from config.accounts.grants import Scope
from config.accounts.oauth import is_cut_off
from config.accounts.tokens import create_token, record_revocations, revoke_token
from config.errors import FamiliarError
from config.management.base import FamiliarCommand
from config.management.terminal import printable
from config.models import Token
from config.projects.folders import as_typed_in_shell

FIELDS = ("name", "scopes", "domains", "projects", "created_at", "last_used_at", "revoked_at")


class Command(FamiliarCommand):
    help = "Create, list or revoke the tokens of assistants and scripts."
    reports = True

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", choices=["create", "list", "revoke"])
        parser.add_argument("name", nargs="?", help="whose token it is, such as cursor")
        parser.add_argument(
            "--scope",
            action="append",
            choices=[scope.value for scope in Scope],
            help="a permission; repeat for several (default: read and write)",
        )
        parser.add_argument("--domain", action="append", default=[], help="only this domain; may repeat")
        parser.add_argument(
            "--project",
            action="append",
            default=[],
            type=as_typed_in_shell,
            help="only this project; may repeat",
        )

    def handle(self, *args: Any, action: str, name: str | None, **options: Any) -> None:
        if action == "list":
            record_revocations()
            tokens = [_as_json(token) | {"cut_off": is_cut_off(token)} for token in Token.objects.all()]
            self.report(tokens, "\n".join(map(_describe, Token.objects.all())) or "No tokens yet.")
        elif not name:
            raise FamiliarError(f"Name the token: familiar token {action} NAME")
        elif action == "create":
            token, secret = create_token(
                name=name,
                scopes=options["scope"] or [Scope.READ, Scope.WRITE],
                domains=options["domain"],
                projects=options["project"],
            )
            self.report({"token": secret} | _as_json(token), secret)
            if token.domains:
                self._name_unknown(token.domains)
        else:
            revoke_token(name=name)
            self.report({"name": name, "revoked": True}, f"Revoked {name}.")

    def _name_unknown(self, domains: list[str]) -> None:
        from config.admin.tokens import known_domains  # late: only this needs the admin

        known = known_domains()
        if unknown := ", ".join(domain for domain in domains if domain not in known):
            self.stderr.write(printable(f"No fact has the domain {unknown}. Known: {', '.join(known)}."))


def _as_json(token: Token) -> dict[str, Any]:
    return {field: getattr(token, field) for field in FIELDS}


def _describe(token: Token) -> str:
    used = f"last used {token.last_used_at:%Y-%m-%d %H:%M} UTC" if token.last_used_at else "never used"
    if is_cut_off(token):
        used += "; cut off, so it must connect again"
    return (
        f"{token.name}: {', '.join(token.scopes)}; domains: {', '.join(token.domains) or 'all'}; "
        f"projects: {', '.join(token.projects) or 'all'}; {'revoked' if token.revoked_at else used}"
    )
