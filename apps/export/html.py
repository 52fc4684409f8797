"""HTML: one file that needs nothing else, or fragments for a page."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape

from apps.assets import STATIC_DIR
from apps.export.document import Document
from apps.export.layout import Layout
from apps.export.tree import Node

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MOST_COLUMNS_ON_A_PHONE = 3
_WRAPPERS = {
    "paragraph": '<p dir="auto">{}</p>\n',
    "blockquote": "<blockquote>{}</blockquote>\n",
    "prompt": '<div class="prompt">{}</div>\n',
    "bullet_list": "<ul>{}</ul>\n",
    "facts": '<dl class="front">{}</dl>\n',
    "item": "<li>{}</li>\n",
    "strong": "<strong>{}</strong>",
    "em": "<em>{}</em>",
    "s": "<s>{}</s>",
    "code_inline": "<code>{}</code>",
    "code_block": '<pre tabindex="0"><code>{}</code></pre>\n',
    "hardbreak": "<br>{}",
    "hr": "<hr>{}\n",
    "text": "{}",
}


def render(document: Document) -> bytes:
    style = "".join(
        (STATIC_DIR / "export" / name).read_text("utf-8") for name in ("page.css", "document.css")
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(document.title)}</title>
<style>{style}</style>
<main class="document">
{fragment(Layout(document).nodes())}</main>
</html>
""".encode()


def fragment(nodes: Iterable[Node]) -> str:
    return "".join(map(_element, nodes))


def data_address(svg: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"


def _element(node: Node) -> str:
    if node.kind == "table":
        return _table(*node.children)
    inside = escape(node.text) + fragment(node.children)
    match node.kind:
        case "heading":
            anchor = f' id="{escape(node.target)}"' if node.target else ""
            return f"<h{node.number}{anchor}>{inside}</h{node.number}>\n"
        case "ordered_list":
            return f'<ol start="{node.number}">{inside}</ol>\n'
        case "link":
            return f'<a href="{escape(node.target)}" rel="noreferrer">{inside}</a>'
        case "cite":
            return f'<sup><a href="#{node.target}">{inside}</a></sup>'
        case "exhibit":
            return f'<div class="exhibit" id="{node.target}">{inside}</div>\n'
        case "fact":
            return "<dt>{}</dt><dd>{}</dd>".format(*map(_element, node.children))
        case "figure":
            image = f'<img src="{data_address(node.target)}" alt="Figure {node.number}">'
            return f"<figure>{image}<figcaption>{inside}</figcaption></figure>\n"
    return _WRAPPERS[node.kind].format(inside)


def _table(head: Node, *rows: Node) -> str:
    cells = "".join(f"<th>{fragment(cell.children)}</th>" for cell in head.children)
    labels = [cell.words for cell in head.children]
    body = "".join(f"<tr>{''.join(map(_cell, row.children, labels))}</tr>\n" for row in rows)
    wide = ' class="wide"' if len(labels) > _MOST_COLUMNS_ON_A_PHONE else ""
    table = f"<table{wide}><thead><tr>{cells}</tr></thead>\n<tbody>{body}</tbody></table>"
    return f'<div class="scroll" tabindex="0">{table}</div>\n'


def _cell(cell: Node, label: str) -> str:
    return f'<td data-label="{escape(label)}">{fragment(cell.children)}</td>'
