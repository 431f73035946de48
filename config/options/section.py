"""The base of every group of keys in config.json."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Keys that we have no use for are ignored, so that a predecessor's file loads."""

    model_config = ConfigDict(extra="ignore", frozen=True, allow_inf_nan=False)


def _(text: str) -> str:
    """Mark a title or description for translation, which the Settings page does when it shows it."""
    return text
