"""What `install` tells the person about model calls."""

from knowledge.language.llm.choice import provider_name, uses_model
from knowledge.options import current


def model_notice() -> str:
    if not uses_model():
        return ""
    options = current().intelligence
    model = (
        f"`{options.cli.command}` ({options.cli.model})" if provider_name() == "cli" else options.api.base_url
    )
    return (
        f"To sort facts, Familiar will send them and your prompts to {model}, in at most "
        f"{options.max_calls_per_day} model calls a day. For none, set intelligence.provider to heuristic."
    )
