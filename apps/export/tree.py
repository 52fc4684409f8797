"""Markdown as a tree. Every format is written from it, so that they agree on what is text."""

from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from msgspec import Struct

from vacancy.review.markup import printable

DEEPEST = 14

_parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_RENAMED = {"fence": "code_block", "th": "cell", "td": "cell", "tr": "row", "list_item": "item"}
_TRANSPARENT = {"thead", "tbody"}


class Node(Struct):
    kind: str
    text: str = ""
    target: str = ""  # a link's address, a heading's anchor, a listing's language or a figure's SVG
    number: int = 0  # a heading's level, a list's start or a figure's place
    children: list["Node"] = []

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def words(self) -> str:
        return "".join(node.text for node in self.walk())


def parse(markdown: str) -> list[Node]:
    stack = [Node("root")]
    for token in _flattened(_parser.parse(printable(markdown))):
        if token.nesting < 0:
            stack.pop()
            continue
        node = _node(token)
        if node.kind in _TRANSPARENT or (token.nesting and len(stack) > DEEPEST and not _structural(node)):
            node = stack[-1]
        elif node.kind != "text" or node.text:
            stack[-1].children.append(node)
        if token.nesting:
            stack.append(node)
    return stack[0].children


def _structural(node: Node) -> bool:
    """The parser bounds how deeply blocks nest, but not emphasis."""
    return node.kind not in ("strong", "em", "s")


def _flattened(tokens: Iterable[Token]) -> Iterator[Token]:
    for token in tokens:
        yield from (token.children or ()) if token.type == "inline" else (token,)


def _node(token: Token) -> Node:
    kind = token.type.removesuffix("_open")
    if kind == "softbreak":
        return Node("text", " ")
    target = token.attrGet("href") or token.attrGet("src") or "".join(token.info.split()[:1])
    number = int(token.tag[1]) if kind == "heading" else int(token.attrs.get("start", 1))
    return Node(_RENAMED.get(kind, kind), printable(token.content), str(target), number)
