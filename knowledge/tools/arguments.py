"""The kinds of argument that tools take, and how they are checked. No Django here."""

from datetime import UTC, datetime, time, tzinfo
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from config.errors import FamiliarError
from knowledge import limits
from knowledge.checks.patterns import MOST_PATTERNS, command_pattern, edit_pattern
from knowledge.paths import is_path_in_repository, tidy_path

Checked = TypeVar("Checked")


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("It must not be empty")
    return text


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("It must be a number")
    return value


def parse_moment(value: Any, zone: tzinfo = UTC) -> datetime:
    """An ISO 8601 date or time. One that names no zone is in `zone`."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip())
    except (AttributeError, ValueError):
        raise ValueError("It must be an ISO 8601 date, such as 2024-03-12 or 2024-03-12T09:30:00Z") from None
    if not 1000 <= moment.year <= 9000:
        raise ValueError("Its year must be between 1000 and 9000")
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _since(value: Any) -> datetime:
    from config.zones import server_zone  # Django, which listing the tools does not load

    return parse_moment(value, server_zone())


def _until(value: Any) -> datetime:
    """A date counts to its end."""
    is_date = isinstance(value, str) and len(value.strip()) <= len("2024-03-12")
    return datetime.combine(moment := _since(value), time.max if is_date else moment.time(), moment.tzinfo)


def _path_from_top(spelled: str) -> str:
    if not is_path_in_repository(path := tidy_path(spelled)):
        raise ValueError(
            "Each must be a path or glob from the repository's top, such as src/cart.py or db/**"
        )
    return path


Filled = Annotated[Checked, AfterValidator(_not_blank)]
Number = Annotated[Checked, BeforeValidator(_not_boolean)]
Moment = Annotated[datetime, BeforeValidator(parse_moment)]
Since = Annotated[datetime, BeforeValidator(_since)]
Until = Annotated[datetime, BeforeValidator(_until)]
Share = Number[Annotated[float, Field(ge=0, le=1)]]
Id = Filled[Annotated[str, Field(max_length=limits.ID_LENGTH)]]
Content = Filled[Annotated[str, Field(max_length=limits.FACT_LENGTH)]]
Query = Filled[Annotated[str, Field(max_length=limits.QUERY_LENGTH)]]
Note = Annotated[str, Field(max_length=limits.CONTEXT_LENGTH)]
Domain = Annotated[str, Field(max_length=limits.DOMAIN_LENGTH)]
Project = Annotated[str, Field(max_length=limits.PROJECT_LENGTH)]
Kind = Literal["instruction", "decision", "gotcha", "environment", "other"]
Files = Annotated[list[Annotated[str, AfterValidator(_path_from_top)]], Field(max_length=20)]
Commands = Annotated[list[Annotated[str, AfterValidator(command_pattern)]], Field(max_length=MOST_PATTERNS)]
Globs = Annotated[list[Annotated[str, AfterValidator(edit_pattern)]], Field(max_length=MOST_PATTERNS)]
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


class Forbidding(Arguments):
    """For arguments that have a `kind`, and after it the two lists of a check."""

    @field_validator("forbids_commands", "forbids_edits", check_fields=False)
    @classmethod
    def _of_an_instruction(cls, patterns: list[str] | None, earlier: ValidationInfo) -> list[str] | None:
        if patterns and earlier.data.get("kind") not in (None, "instruction"):
            raise ValueError(
                "Only the user's own instruction can forbid something, so `kind` must be instruction"
            )
        return patterns and list(dict.fromkeys(patterns))


class Scoped(Arguments):
    """The arguments that narrow a look at the past."""

    project: Project | None = Field(None, description='A name or path; "." is this repository. Default: all.')
    since: Since | None = Field(None, description="An ISO 8601 date or time, in the user's zone.")
    until: Until | None = Field(None, description="Likewise, inclusive.")

    @field_validator("until")
    @classmethod
    def _in_order(cls, until: datetime | None, earlier: ValidationInfo) -> datetime | None:
        if until and until < (earlier.data.get("since") or until):
            raise ValueError("It must not be before `since`")
        return until
