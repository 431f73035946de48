"""What a person should know after `init`, `serve` and `install`."""

from urllib.parse import urlsplit

from django.conf import settings
from django.utils.module_loading import import_string

from config.health.findings import Level, collect
from config.install.installer import Change
from config.options import unused_keys
from config.server.discovery import command_name, is_loopback


def about_changes(client: str, changes: list[Change]) -> list[str]:
    return [
        f"Familiar takes over from the predecessor in {change.path}. `uninstall {client}` puts it back."
        for change in changes
        if change.replaces_predecessor
    ]


def about_memory(client: str, *, stored: bool) -> list[str]:
    """`stored` says that the database is ready, which looking for a predecessor's data needs."""
    model_calls = import_string("knowledge.language.usage.model_notice")()
    notes = [model_calls or "The provider is heuristic, so Familiar makes no model calls."]
    if client == "claude-code":
        notes.append(
            "A reminder about a command that keeps failing reaches the model only after it has run again. To "
            "stop such a command first, turn on the guard: commands.guard in config.json, or in Settings."
        )
    if stored:
        notes += about_offers()
    name = command_name()
    return [*notes, f"`{name} doctor` checks it all, and `{name} open` shows what Familiar knows."]


def about_remote(url: str) -> list[str]:
    notes = [f"Conversations go to {url}, which makes any model calls. Its token is in {settings.DATA_DIR}."]
    if urlsplit(url).scheme == "http" and not is_loopback(url):
        notes.append("That address is not HTTPS, so the token and your conversations travel unencrypted.")
    return notes


def about_offers() -> list[str]:
    return [f"{found.detail} {found.cure}" for found in collect() if found.level is Level.OFFER]


def about_unused_keys() -> list[str]:
    unused = unused_keys()
    return [f"Notice: these keys in config.json are not used: {', '.join(unused)}"] if unused else []
