"""A model's Markdown as HTML. Its own HTML stays text, and an image becomes a link, which is not fetched."""

import re
from collections.abc import Sequence
from functools import cache
from html import unescape
from typing import Any

from django.utils.html import escape, strip_tags
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

# CommonMark ends no bold text between a punctuation mark and a letter, and Chinese has no space to put there.
_CHINESE_BOLD = re.compile(r"\*\*(?=[^*]*[\u3000-\u9fff\uff00-\uffef])([^\s*][^*]*)\*\*")


def to_html(text: str) -> SafeString:
    return mark_safe(_parser().render(text))


def to_plain(text: str) -> str:
    """Return the words without their marks, for a notification. List items get a bullet."""
    html = re.sub(r"<li>\s*(?:<p>)?", "• ", to_html(text))
    lines = unescape(strip_tags(re.sub(r"</t[dh]>\n", "  ", html))).splitlines()
    return "\n".join(line.strip() for line in lines if line.strip())


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"breaks": True, "html": False}).disable("image")
    parser.add_render_rule("link_open", _link_open)
    parser.add_render_rule("text", _text)
    return parser


def _text(renderer: Any, tokens: Sequence[Any], index: int, *context: Any) -> str:
    return _CHINESE_BOLD.sub(r"<strong>\1</strong>", escape(tokens[index].content))


def _link_open(renderer: Any, tokens: Sequence[Any], index: int, *context: Any) -> str:
    tokens[index].attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return str(renderer.renderToken(tokens, index, *context))
