"""The `search` section of config.json."""

from pydantic import Field

from config.options.section import Section, _


class SearchOptions(Section):
    model: str = Field(
        default="Xenova/all-MiniLM-L6-v2",
        title=_("Embedding model"),
        description=_(
            "Lets search match by meaning: a Hugging Face model with ONNX weights, a folder that holds one, "
            "or the name of a model at the endpoint. Leave it empty to search by keywords only."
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
