"""Markdown that reads the same in any viewer: an author's stray HTML is escaped like any other text."""

from collections.abc import Callable, Iterable
from textwrap import indent

from apps.export.document import Document
from apps.export.html import data_address
from apps.export.layout import Layout
from apps.export.tree import Node
from vacancy.review import markup

_MARKS = {"strong": "**", "em": "*", "s": "~~"}


def embedded(figure: Node) -> str:
    return data_address(figure.target)


def render(document: Document, address: Callable[[Node], str] = embedded) -> bytes:
    """`address` says where a figure is to be found. Addresses come last, out of the reader's way."""
    nodes = Layout(document).nodes()
    figures = (node for block in nodes for node in block.walk() if node.kind == "figure")
    addresses = "\n".join(f"[figure-{figure.number}]: {address(figure)}" for figure in figures)
    return f"{markup.paragraphs(_blocks(nodes), addresses)}\n".encode()


def _blocks(nodes: Iterable[Node]) -> str:
    return markup.paragraphs(*map(_block, nodes))


def _block(node: Node) -> str:
    match node.kind:
        case "heading":
            return f"{'#' * node.number} {_line(node)}"
        case "blockquote" | "prompt":
            return indent(_blocks(node.children), "> ", lambda _: True)
        case "bullet_list":
            return "\n".join(_item("- ", item) for item in node.children)
        case "ordered_list":
            return "\n".join(_item(f"{n}. ", item) for n, item in enumerate(node.children, node.number))
        case "facts":
            return markup.bullets("**{}:** {}".format(*map(_inline, fact.children)) for fact in node.children)
        case "table":
            head, *rows = ([_line(cell, in_cell=True) for cell in row.children] for row in node.children)
            return markup.table(head, rows)
        case "code_block":
            return markup.code_block(node.text, node.target.replace("`", ""))
        case "figure":
            return f"![Figure {node.number}][figure-{node.number}]\n\n*{markup.escape(node.text).strip()}*"
        case "exhibit":
            return f'<a id="{node.target}"></a>{_blocks(node.children)}'
        case "hr":
            return "***"
    return _line(node)


def _item(marker: str, item: Node) -> str:
    return marker + indent(_blocks(item.children), " " * len(marker)).lstrip()


def _line(node: Node, in_cell: bool = False) -> str:
    return "".join(_inline(child, in_cell) for child in node.children)


def _inline(node: Node, in_cell: bool = False) -> str:
    match node.kind:
        case "text":
            return markup.escape(node.text)
        case "code_inline":
            fence, pad = markup.fence(node.text, 1), " " * ("`" in node.text)
            return fence + pad + (node.text.replace("|", r"\|") if in_cell else node.text) + pad + fence
        case "link":
            return f"[{_line(node, in_cell)}](<{node.target}>)"
        case "cite":
            return f" [{node.text}](#{node.target})"
        case "hardbreak":
            return "\\\n"
    return _MARKS[node.kind] + _line(node, in_cell) + _MARKS[node.kind]
