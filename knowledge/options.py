"""The knowledge keys of config.json, which stand at its top level as they do in OpenMemory's."""

import re
import shlex
from typing import Any, Literal, cast

from django.utils.translation import gettext
from pydantic import Field, field_validator, model_validator

from config.nested import value_at
from config.options import Options, Section, _
from config.options import current as current_options

ENGLISH_MODEL = "Xenova/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# The last release wrote these defaults into every config.json, as OpenMemory does.
OLD_DEFAULTS = {
    ("intelligence", "cli", "command"): "claude",
    ("intelligence", "cli", "model"): "haiku",
    ("intelligence", "cli", "timeout_ms"): 45_000,
    ("extraction", "roles"): ["user"],
    ("extraction", "event_types"): ["message"],
    ("extraction", "batch_size"): 50,
    ("extraction", "min_content_length"): 10,
    ("extraction", "max_content_length"): 2000,
}


class SearchOptions(Section):
    model: str = Field(
        default=ENGLISH_MODEL,
        title=_("Embedding model"),
        description=_(
            "Lets search match by meaning: a Hugging Face model with ONNX weights or of the BERT family, a "
            "folder that holds one, or the name of a model at the endpoint. Leave it empty to search by "
            "keywords only."
        ),
    )
    multilingual: bool = Field(
        default=True,
        title=_("Add a multilingual model when needed"),
        description=_(
            "Once you write another language than English, a model of 485 MB is downloaded to work beside "
            "the default one. This does nothing if you name another model."
        ),
    )
    endpoint: str = Field(
        default="",
        pattern=r"^(https?://[^\s/]\S*)?$",
        title=_("Embedding endpoint"),
        description=_(
            "An OpenAI-compatible address, such as http://localhost:11434/v1, which then receives your "
            "facts, messages and queries. Leave it empty to run the model on this machine."
        ),
    )
    half_life_days: float = Field(
        default=365,
        ge=0,
        title=_("Half-life of recency, in days"),
        description=_("Newer records rank a little higher. Important facts do not age. 0 turns this off."),
    )


Trigger = Literal["session_start", "threshold", "compaction", "shutdown"]


class InheritedSection(Section):
    """A section that OpenMemory has too, where null stands for the default."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, raw: Any) -> Any:
        return (
            {key: value for key, value in raw.items() if value is not None} if isinstance(raw, dict) else raw
        )


class CliOptions(InheritedSection):
    command: str = Field(
        default="",
        title=_("Command"),
        description=_(
            "The assistant that is to read every conversation: a name on the PATH, or a full path. Leave it "
            "empty, and each is read by the assistant that held it."
        ),
    )
    model: str = Field(
        default="",
        title=_("Model"),
        description=_(
            "The model that this command, or else Claude Code, is to use. Empty means a small one."
        ),
    )
    timeout_ms: int = Field(
        default=120_000,
        ge=1,
        le=600_000,
        title=_("Time limit"),
        description=_("Milliseconds to wait for one answer."),
    )

    @field_validator("command", mode="before")
    @classmethod
    def _from_words(cls, command: Any) -> Any:
        return shlex.join(map(str, command)) if isinstance(command, list) else command


class ApiOptions(InheritedSection):
    base_url: str = Field(
        default="http://127.0.0.1:11434/v1",
        pattern=r"^https?://\S+$",
        title=_("Address"),
        description=_("An OpenAI-compatible endpoint. Put its key in FAMILIAR_API_KEY, in the .env file."),
    )
    model: str = Field(default="", title=_("Model"), description=_("The name of the model to ask."))
    timeout_ms: int = Field(
        default=120_000,
        ge=1,
        le=600_000,
        title=_("Time limit"),
        description=_("Milliseconds to wait for one answer."),
    )
    context_tokens: int = Field(
        default=4096,
        ge=2048,
        title=_("Context size"),
        description=_(
            "Tokens that a question and its answer may take together. The default is Ollama's; a larger "
            "context needs fewer calls."
        ),
    )


class IntelligenceOptions(InheritedSection):
    provider: Literal["cli", "api", "heuristic"] = Field(
        default="cli",
        title=_("Provider"),
        json_schema_extra={
            "variables": ["FAMILIAR_PROVIDER", "OPENMEMORY_PROVIDER"],
            "labels": {
                "cli": _("Your assistant"),
                "api": _("A model's endpoint"),
                "heuristic": _("Built-in rules"),
            },
        },
        description=_(
            "What reads conversations and sorts facts. The built-in rules call no model, and keep only "
            "what is certain."
        ),
    )
    max_calls_per_day: int = Field(
        default=50,
        ge=0,
        title=_("Model calls a day"),
        description=_("After this many in 24 hours, conversations wait to be read."),
    )
    cli: CliOptions = Field(default=CliOptions(), title=_("Your assistant as the provider"))
    api: ApiOptions = Field(default=ApiOptions(), title=_("An endpoint as the provider"))


class CaptureOptions(InheritedSection):
    default_confidence: float = Field(
        default=0.7,
        ge=0,
        le=1,
        title=_("Default confidence"),
        description=_("For a fact that is captured without one, from 0 to 1."),
    )


class ExtractionOptions(InheritedSection):
    enabled: bool = Field(
        default=True,
        title=_("Notice facts in conversations"),
        description=_("Finds facts that the assistant did not capture."),
    )


class ConsolidationOptions(InheritedSection):
    triggers: list[Trigger] = Field(
        default=["session_start", "threshold", "compaction", "shutdown"],
        title=_("Triggers"),
        json_schema_extra={
            "labels": {
                "session_start": _("A conversation began"),
                "threshold": _("Enough was waiting"),
                "compaction": _("A conversation was compacted"),
                "shutdown": _("A conversation ended"),
            }
        },
        description=_("What starts a consolidation. Asking for one always does."),
    )
    threshold: int = Field(
        default=10,
        ge=0,
        title=_("Threshold"),
        description=_("This many waiting facts start a consolidation. 0 turns that off."),
    )
    max_wait_minutes: int = Field(
        default=30,
        ge=0,
        title=_("Longest wait"),
        description=_("Minutes after which whatever waits is consolidated. 0 turns that off."),
    )

    @field_validator("triggers", mode="before")
    @classmethod
    def _without_manual(cls, triggers: Any) -> Any:
        return [name for name in triggers if name != "manual"] if isinstance(triggers, list) else triggers


class DomainOptions(InheritedSection):
    name: str = Field(min_length=1, max_length=64, title=_("Name"))
    description: str = Field(default="", title=_("Description"))
    subdomains: list[str] = Field(default=[], title=_("Subdomains"))
    patterns: list[str] = Field(default=[], title=_("Patterns"))
    importance: float | None = Field(default=None, ge=0, le=1, title=_("Importance"))

    @field_validator("patterns")
    @classmethod
    def _compile(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                message = gettext("“%(pattern)s” is not a regular expression. Look at character %(place)d.")
                raise ValueError(message % {"pattern": pattern, "place": (error.pos or 0) + 1}) from error
        return patterns


class RecallOptions(Section):
    briefing: bool = Field(
        default=True,
        title=_("Brief each conversation"),
        description=_("An assistant is given the briefing when a conversation starts, and after compaction."),
    )
    per_prompt: bool = Field(
        default=True,
        title=_("Recall on each prompt"),
        description=_("An assistant is given the few facts and lessons that clearly bear on what you typed."),
    )
    per_file: bool = Field(
        default=True,
        title=_("Recall on opening a file"),
        description=_(
            "An assistant is given the facts, conversations and commits that say why a file is as it is."
        ),
    )


class RetentionOptions(InheritedSection):
    tool_output_days: int = Field(
        default=30,
        ge=0,
        le=36_500,
        title=_("Days to keep tool output"),
        description=_("0 keeps it for ever. What a fact came from always stays."),
    )
    message_days: int = Field(
        default=0,
        ge=0,
        le=36_500,
        title=_("Days to keep messages"),
        description=_("0 keeps them for ever. What a fact came from always stays."),
    )


class KnowledgeOptions(InheritedSection, Options):
    intelligence: IntelligenceOptions = Field(default=IntelligenceOptions(), title=_("Sorting facts"))
    capture: CaptureOptions = Field(default=CaptureOptions(), title=_("Capture"))
    extraction: ExtractionOptions = Field(default=ExtractionOptions(), title=_("Extraction"))
    consolidation: ConsolidationOptions = Field(default=ConsolidationOptions(), title=_("Consolidation"))
    domains: list[DomainOptions] = Field(
        default=[],
        title=_("Your own domains"),
        description=_(
            "Each has a name, and may have a description, subdomains, patterns (regular expressions) and an "
            "importance."
        ),
    )
    recall: RecallOptions = Field(default=RecallOptions(), title=_("Recall"))
    retention: RetentionOptions = Field(default=RetentionOptions(), title=_("Retention"))
    search: SearchOptions = Field(default=SearchOptions(), title=_("Search"))

    @classmethod
    def upgraded(cls, raw: dict[str, Any]) -> dict[str, Any]:
        """Taken at its word, an old file would send every assistant's conversations to Claude Code.

        One or two of the old defaults may have been chosen, as "claude" with "haiku" is.
        """
        written = [keys for keys, default in OLD_DEFAULTS.items() if value_at(raw, *keys) == default]
        if len(written) > 2:
            for *section, key in written:
                del value_at(raw, *section)[key]
        return super().upgraded(raw)


def current() -> KnowledgeOptions:
    return cast(KnowledgeOptions, current_options())
