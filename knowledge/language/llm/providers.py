"""Which model may read what. By default, a conversation goes only to the assistant that held it."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

from django.conf import settings
from django.utils.translation import gettext as _

from config import llm
from config.assistants.asking import MODELS, AssistantModel, assistant_named, find_model, installed_models
from config.errors import FamiliarError
from config.extending import additions
from knowledge.language.llm.api import EndpointProvider
from knowledge.language.meaning import HEURISTIC, ProviderError
from knowledge.options import current

PROVIDERS = ("cli", "api", HEURISTIC)
VARIABLES = ("FAMILIAR_PROVIDER", "OPENMEMORY_PROVIDER")
# Stands for the client of a fact that the person gave Familiar directly, with no assistant between.
NOBODY = ""
CHAT = "chat"


class Provider(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def seconds(self) -> float:
        """How long an answer may take."""

    @property
    def context_tokens(self) -> int:
        """What a question and its answer may take together."""

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Any:
        """The answer as parsed JSON, or a ProviderError."""


@dataclass(frozen=True)
class AssistantProvider:
    program: AssistantModel
    model: str
    seconds: float
    name: str = "cli"
    context_tokens: int = 50_000

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Any:
        try:
            return self.program.ask(instructions, question, schema, model=self.model, seconds=self.seconds)
        except FamiliarError as error:
            raise ProviderError(str(error)) from error


def provider_name() -> str:
    """As it was given: an unknown name fails when it is asked."""
    named = next(filter(None, map(settings.ENV.ENVIRON.get, VARIABLES)), "")
    return named.strip().lower()[:16] or current().intelligence.provider


def has_model(client: str, session_id: str = "") -> bool:
    """Whether some model is meant to read what this client was told, working at present or not."""
    if provider_name() != "cli":
        return provider_name() != HEURISTIC
    if current().intelligence.cli.command or assistant_named(client) in MODELS:
        return True
    if client == CHAT:
        return _endpoint_of_chat(session_id) is not None
    # Any assistant may have run `familiar capture`, so only with a single one is it known who saw the fact.
    return client == NOBODY and len(installed_models()) <= 1


def provider_for(client: str, session_id: str = "") -> Provider:
    """The model for a client that `has_model`, or a ProviderError that says why it cannot be asked."""
    if (name := provider_name()) not in PROVIDERS:
        raise ProviderError(f"FAMILIAR_PROVIDER must be one of {', '.join(PROVIDERS)}, not {name!r}.")
    if name == "api":
        return _endpoint()
    options = current().intelligence
    if client == CHAT and not options.cli.command and (own := _endpoint_of_chat(session_id)):
        return EndpointProvider(
            replace(own, seconds=options.api.timeout_ms / 1000), options.api.context_tokens
        )
    return _assistant(client)


def _endpoint_of_chat(session_id: str) -> llm.Endpoint | None:
    return next(filter(None, (find(session_id) for find in additions().endpoints)), None)


def _endpoint() -> Provider:
    options = current().intelligence.api
    if not options.model:
        raise ProviderError(_("No model is named under “An endpoint as the provider” in Settings."))
    key = settings.ENV.ENVIRON.get("FAMILIAR_API_KEY", "").strip()
    endpoint = llm.Endpoint(options.base_url, options.model, key, options.timeout_ms / 1000)
    return EndpointProvider(endpoint, options.context_tokens)


def _assistant(client: str) -> Provider:
    options = current().intelligence.cli
    try:
        if options.command or client != NOBODY:
            program = find_model(assistant_named(client), options.command)
        elif installed := installed_models():
            program = installed[0]
        else:
            raise FamiliarError(_("No assistant that can serve as the model is installed."))
    except FamiliarError as error:
        raise ProviderError(str(error)) from error
    is_named = options.command or program.assistant == "claude-code"
    return AssistantProvider(program, options.model if is_named else "", options.timeout_ms / 1000)
