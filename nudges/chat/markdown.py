"""A model's Markdown as HTML. Its own HTML stays text, and an image becomes a link, which is not fetched."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


def to_html(text: str) -> SafeString:
    return mark_safe(_parser().render(text))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # late: a server without chat need not pay for it

    parser = MarkdownIt("js-default", {"breaks": True, "html": False}).disable("image")
    parser.add_render_rule("link_open", _link_open)
    return parser


def _link_open(renderer: Any, tokens: Sequence[Any], index: int, *context: Any) -> str:
    tokens[index].attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return str(renderer.renderToken(tokens, index, *context))
