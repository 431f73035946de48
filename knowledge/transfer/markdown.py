"""Markdown or plain text as statements that stand alone: each keeps its headings, parents and code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

# An indented line is more often a list typed by hand than code.
_PARSER = MarkdownIt("commonmark").enable("table").disable("code")
_OTHER_BULLET = re.compile(r"^([ \t]*)(?:[•·◦▪–]|\d{1,4}[、）])[ \t]*", re.MULTILINE)
# A tag on a line of its own, or a terminal's colour code.
_NOT_WORDS = re.compile(r"^[ \t]*</?[\w-]+(?: [^<>\n]*)?/?>[ \t]*$|\x1b\[[\d;]*m", re.MULTILINE)
_COMMENT = re.compile(r"\s*<!--.*?(?:-->|\Z)", re.DOTALL)
_LABEL = re.compile(r"(?:\*\*|__)([^*_]+?)[:：]?(?:\*\*|__)[:：]?|(.+?)[:：](?:\*\*)?")
_SENTENCE_END = re.compile(r"[.!?。！？][\"'”’)）*_]*$")
_OWN_SUBJECT = re.compile(r"(?:I|My|(?:The u|U)ser)\b|我|用户|\[\d{4}-\d\d-\d\d\]")
# A heading with one of these changes what even a whole sentence under it means.
_QUALIFIER = re.compile(
    r"\b(?:never|not?|don[’']?ts?|avoid|stop(?:ped)?|wrong|bad|false|myths?|former(?:ly)?|old|past|previous(?:ly)?"
    r"|outdated|obsolete|deprecated|if|when|unless|maybe|someday|examples?)\b|[不别禁勿旧曾]|过去|以前|如果|避免|错误|例",
    re.IGNORECASE,
)
WRAPPED_AT = range(60, 130)  # a line this long that ends no sentence was broken by an editor
LABEL_WORDS = 3


@dataclass(frozen=True)
class Item:
    line: int
    text: str
    under: tuple[str, ...] = ()  # its headings and parents, outermost first
    title: str = ""  # the document's
    is_comment: bool = False

    def whole(self) -> str:
        """The text, behind as much of what it stands under as its meaning needs."""
        under = (self.title, *self.under) if self.title else self.under
        if not _QUALIFIER.search(self.title) and self.under:
            under = self.under
        if _OWN_SUBJECT.match(self.text):
            under = tuple(filter(_QUALIFIER.search, under))
        return f"{' / '.join(under)}: {self.text}" if under else self.text


def read_items(text: str, first_line: int = 1) -> list[Item]:
    text = _OTHER_BULLET.sub(r"\1- ", _NOT_WORDS.sub("", text.replace("\xa0", " ")))
    blocks = SyntaxTreeNode(_PARSER.parse(text)).children
    if len(blocks) == 1 and blocks[0].type == "fence" and blocks[0].info in ("", "markdown", "md", "text"):
        return read_items(
            blocks[0].content, first_line + _start(blocks[0]) + 1
        )  # as a chat hands a list over
    reader = _Reader(text.split("\n"), first_line)
    if [block for block in blocks if block.type == "heading" and block.tag == "h1"] == blocks[:1] != []:
        reader.title = _label(blocks.pop(0).children[0].content)
    reader.read(blocks, ())
    return reader.items


class _Reader:
    def __init__(self, lines: list[str], first_line: int) -> None:
        self.lines, self.first_line = lines, first_line
        self.title = ""
        self.items: list[Item] = []

    def add(self, line: int, text: str, under: tuple[str, ...], *, is_comment: bool = False) -> None:
        self.items.append(Item(self.first_line + line, text, under, self.title, is_comment))

    def read(self, blocks: list[SyntaxTreeNode], outer: tuple[str, ...]) -> None:
        headings: dict[int, str] = {}  # by level; 7 is a bold line, and 8 a line that ends in a colon
        previous = ""
        for block in blocks:
            if block.type == "paragraph" and previous != "label":
                headings.pop(8, None)
            under, kind = (*outer, *headings.values()), block.type
            if kind == "heading" and "\n" not in block.children[0].content:
                _set_heading(headings, int(block.tag[1]), block.children[0].content)
            elif kind in ("paragraph", "heading"):
                for line, text in self._sentences(block, in_item=False):
                    if label := _LABEL.fullmatch(text):
                        _set_heading(headings, 7 if label[1] else 8, text)
                    else:
                        self.add(line, text, (*outer, *headings.values()))
                    kind = "label" if label else "paragraph"
            elif kind == "fence" and previous == "paragraph":
                self._append_code(block)
            else:
                self._read_block(block, under)
            previous = kind

    def _read_block(self, block: SyntaxTreeNode, under: tuple[str, ...]) -> None:
        if block.type == "fence":
            self.add(_start(block), _code(block), under)
        elif block.type == "table":
            names, *rows = ([cell.children[0].content for cell in row.children] for row in _rows(block))
            for number, cells in enumerate(rows, _start(block) + 2):
                pairs = (
                    f"{name}: {cell}".removeprefix(": ")
                    for name, cell in zip(names, cells, strict=True)
                    if cell
                )
                self.add(number, "; ".join(pairs), under)
        elif block.type == "html_block":
            if comment := _COMMENT.match(block.content):
                self.add(_start(block), comment[0], under, is_comment=True)
            if rest := re.sub(r"</?[\w-]+(?: [^<>]*)?/?>", " ", _COMMENT.sub("", block.content)).strip():
                self.add(_start(block), " ".join(rest.split()), under)
        elif block.type == "blockquote":
            self.read(block.children, under)
        else:
            for item in block.children:
                self._read_list_item(item.children, under)

    def _read_list_item(self, blocks: list[SyntaxTreeNode], under: tuple[str, ...]) -> None:
        if not blocks or blocks[0].type != "paragraph":
            self.read(blocks, under)
            return
        (line, text), *loose = self._sentences(blocks.pop(0), in_item=True)
        text = re.sub(r"^\[[xX]\]\s+", "", re.sub(r"^\[ \]\s+", "To do: ", text))
        has_parts = any(block.type.endswith("_list") for block in blocks)
        names_only = _LABEL.fullmatch(text) or (_words(text) <= LABEL_WORDS and not _OWN_SUBJECT.match(text))
        if not (has_parts and names_only):
            self.add(line, text, under)
            while blocks and blocks[0].type == "fence":
                self._append_code(blocks.pop(0))
        self.read(blocks, (*under, _label(text)))
        for line, text in loose:
            self.add(line, text, under)

    def _append_code(self, fence: SyntaxTreeNode) -> None:
        self.items[-1] = replace(self.items[-1], text=f"{self.items[-1].text}\n{_code(fence)}")

    def _sentences(self, paragraph: SyntaxTreeNode, *, in_item: bool) -> Iterator[tuple[int, str]]:
        """A paragraph may be prose that an editor wrapped, or one statement to a line."""
        start, joined, last = _start(paragraph), "", ""
        for number, line in enumerate(paragraph.children[0].content.split("\n"), start):
            line = line.strip()
            is_wrapped = len(last) in WRAPPED_AT and not _SENTENCE_END.search(last) and line[:1].islower()
            if joined and not (is_wrapped or (in_item and self.lines[number][:1].isspace())):
                yield start, joined
                start, joined = number, ""
            joined, last = f"{joined} {line}".strip(), line
        yield start, joined


def _set_heading(headings: dict[int, str], level: int, text: str) -> None:
    for deeper in [other for other in headings if other >= level]:
        del headings[deeper]
    if label := _label(text):
        headings[level] = label


def _label(text: str) -> str:
    return text.strip("*_:：。. ")


def _words(text: str) -> float:
    return len(text.split()) + len(re.findall("[\u4e00-\u9fff]", text)) / 2


def _start(block: SyntaxTreeNode) -> int:
    return block.map[0] if block.map else 0


def _code(fence: SyntaxTreeNode) -> str:
    return f"{fence.markup}{fence.info}\n{fence.content}{fence.markup}"


def _rows(table: SyntaxTreeNode) -> list[SyntaxTreeNode]:
    return [row for part in table.children for row in part.children]
