"""What becomes of the model's reply."""

LONGEST_REPLY = 20_000
PUSHED_CHARACTERS = 200


def whole_characters(text: str) -> str:
    """Rejoin emoji whose halves came in separate JSON chunks, and replace halves left over."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def declines(reply: str) -> bool:
    """Whether the model chose to say nothing. Models like to dress the word in Markdown."""
    return reply.strip(" \t\r\n`*\"'.。") in ("", "NO_REPLY", r"NO\_REPLY")


def excerpt(reply: str) -> str:
    return reply[:PUSHED_CHARACTERS]
