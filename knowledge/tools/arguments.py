"""Each operation's arguments, declared once for the bridge, the routes and the commands. No Django here."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from config.errors import FamiliarError
from knowledge import limits

Checked = TypeVar("Checked")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("It must not be empty")
    return text


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("It must be a number")
    return value


def parse_moment(value: Any) -> datetime:
    """An ISO 8601 date or time. One without a zone is in UTC."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip())
    except (AttributeError, ValueError):
        raise ValueError("It must be an ISO 8601 date, such as 2024-03-12 or 2024-03-12T09:30:00Z") from None
    if not 1000 <= moment.year <= 9000:
        raise ValueError("Its year must be between 1000 and 9000")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Filled = Annotated[Checked, AfterValidator(_not_blank)]
Number = Annotated[Checked, BeforeValidator(_not_boolean)]
Moment = Annotated[datetime, BeforeValidator(parse_moment)]
Share = Number[Annotated[float, Field(ge=0, le=1)]]
Id = Filled[Annotated[str, Field(max_length=limits.ID_LENGTH)]]
Content = Filled[Annotated[str, Field(max_length=limits.FACT_LENGTH)]]
Query = Filled[Annotated[str, Field(max_length=limits.QUERY_LENGTH)]]
Note = Annotated[str, Field(max_length=limits.CONTEXT_LENGTH)]
Domain = Annotated[str, Field(max_length=limits.DOMAIN_LENGTH)]
Project = Annotated[str, Field(max_length=limits.PROJECT_LENGTH)]
ResultCount = Number[Annotated[int, Field(ge=1, le=100)]]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def check(cls, raw: Any) -> Self:
        if not isinstance(raw, dict):
            raise FamiliarError("The arguments must be a JSON object.")
        try:
            return cls.model_validate(raw)
        except ValidationError as error:
            faults = [(str(fault["loc"][0])[:100], cls._explain(fault)) for fault in error.errors()[:10]]
        others = "".join(f" {field}: {message}" for field, message in faults[1:])
        raise FamiliarError(faults[0][1] + others, faults[0][0])

    @classmethod
    def _explain(cls, fault: Any) -> str:
        if fault["type"] == "extra_forbidden":
            return f"Unknown argument. This takes {', '.join(cls.model_fields) or 'none'}."
        return f"{fault['msg'].removeprefix('Value error, ')}."

    def given(self) -> dict[str, Any]:
        """As keywords for a service. Null means the same as leaving an argument out."""
        return {name: value for name, value in self if value is not None}


class CaptureFact(Arguments):
    content: Content = Field(description="One fact, as a sentence that stands alone, in the user's language.")
    domain_hint: Domain | None = Field(
        None, description="profile, preferences, medical, people, work, or another from get_schemas."
    )
    confidence: Share | None = Field(None, description="How sure you are. Default 0.7.")
    importance: Share | None = Field(
        None, description="How much forgetting it would cost; an allergy is 0.9."
    )
    capture_context: Note | None = Field(None, description="What was being discussed.")
    source_event_id: Id | None = Field(None, description="The event in which it was said.")
    occurred_at: Moment | None = Field(None, description="When it was said, in ISO 8601. Default: now.")
    project: Project | None = Field(None, description="Only for a fact that holds in one project.")
    session_id: Id | None = Field(None, description="Default: this conversation.")


class GetSessionContext(Arguments):
    session_id: Id | None = Field(None, description="Default: this conversation.")


class SearchKnowledge(Arguments):
    query: Query = Field(description="A question or some words, in any language.")
    domain: Domain | None = Field(None, description="Favours this domain; hides no other.")
    limit: ResultCount | None = Field(None, description="Default 20.")
    project: Project | None = Field(None, description="Sees this project's facts and those with no project.")
    as_of: Moment | None = Field(None, description="What held at this time, in ISO 8601.")
    explain: bool | None = Field(None, description="Adds the reasons for each rank.")


class SearchEvents(Arguments):
    query: Query = Field(description="A question or some words, in any language.")
    limit: ResultCount | None = Field(None, description="Default 20.")
    session_id: Id | None = Field(None, description="Only this conversation.")
    explain: bool | None = Field(None, description="Adds the reasons for each rank.")


class GetEntity(Arguments):
    name: Query = Field(description="A name or alias, in any case.")
    type: Domain | None = Field(None, description="person, organisation, place, project or product.")


class GetContext(Arguments):
    topic: Query = Field(description="A person, project or subject.")
    project: Project | None = Field(None, description="Sees this project's facts and those with no project.")


class LogEvent(Arguments):
    event_type: Literal["message", "tool_call", "tool_calls", "tool_result", "artifact"]
    role: Literal["user", "assistant", "system", "tool"]
    content: Filled[Annotated[str, Field(max_length=limits.EVENT_LENGTH)]] | None = Field(
        None, description="The text; null for what is not text."
    )
    content_type: Literal["text", "json", "image", "audio", "binary"] | None = Field(
        None, description="Default: text."
    )
    content_ref: Annotated[str, Field(max_length=limits.REFERENCE_LENGTH)] | None = Field(
        None, description="A path or URL for what is not text. It is stored, never opened."
    )
    metadata: dict[str, Any] | None = None
    occurred_at: Moment | None = Field(None, description="When it happened, in ISO 8601. Default: now.")
    session_id: Id | None = Field(None, description="Any id of your own. Default: this conversation.")

    @field_validator("metadata")
    @classmethod
    def _bounded(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        if len(json.dumps(metadata, ensure_ascii=False, allow_nan=False)) > limits.METADATA_LENGTH:
            raise ValueError(f"It must have at most {limits.METADATA_LENGTH} characters as JSON")
        return metadata


class GetEvents(Arguments):
    session_id: Id | None = Field(None, description="Default: the most recently active conversation.")
    after_sequence: Number[Annotated[int, Field(ge=0, lt=2**31)]] | None = Field(
        None, description="Only events after this position, for paging."
    )
    limit: Number[Annotated[int, Field(ge=1, le=500)]] | None = Field(None, description="Default 50.")


class GetHistory(Arguments):
    fact_id: Id


class UpdateFact(Arguments):
    fact_id: Id
    content: Content = Field(description="The fact as it now stands, in a whole sentence.")
    reason: Note | None = Field(None, description="Why it changed.")
    occurred_at: Moment | None = Field(None, description="When it changed, in ISO 8601. Default: now.")


class RetractFact(Arguments):
    fact_id: Id
    reason: Note | None = Field(None, description="Why it is withdrawn.")


class SettleConflict(Arguments):
    conflict_id: Id
    keep: Literal["older", "newer", "both"] = Field(description="Which of the two facts still holds.")
