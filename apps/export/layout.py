"""A document's sections as trees, with figures placed, citations numbered and the evidence appended."""

from collections.abc import Iterator
from itertools import chain

from apps.export.document import Document
from apps.export.tree import Node, parse
from vacancy.cluster.evidence import Evidence
from vacancy.review.markup import CITATION, FIGURE, PROMPT, printable

EVIDENCE = "evidence"
_SCHEMES = ("https://", "http://", "mailto:")


class Layout:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.cited: dict[str, int] = {}
        self._figures = 0
        self.sections = {
            section.key: self._resolved(parse(section.markdown)) for section in document.sections
        }

    def nodes(self) -> list[Node]:
        """The whole document, from its title on."""
        facts = [
            Node("fact", children=[_text(name), _text(value)]) for name, value in self.document.facts.items()
        ]
        nodes = [_heading(1, self.document.title), *([Node("facts", children=facts)] if facts else [])]
        for section in self.document.sections:
            if self.sections[section.key]:
                nodes += [_heading(2, section.title, section.key), *self.sections[section.key]]
        if self.cited:
            nodes += [_heading(2, "Evidence", EVIDENCE), *self.appendix()]
        return nodes

    def appendix(self) -> list[Node]:
        return [self._exhibit(name, number) for name, number in self.cited.items()]

    def _exhibit(self, name: str, number: int) -> Node:
        exhibit = self.document.exhibits[name]
        facts = [Node("item", children=[_fact(fact)]) for fact in exhibit.facts]
        title = Node("paragraph", children=[Node("strong", children=[_text(f"[{number}] {exhibit.title}")])])
        return Node("exhibit", target=_anchor(number), children=[title, Node("bullet_list", children=facts)])

    def _resolved(self, nodes: list[Node]) -> list[Node]:
        resolved: list[Node] = []
        for node in chain.from_iterable(map(self._resolve, nodes)):
            if node.kind == "cite" and resolved and resolved[-1].kind == "text":
                resolved[-1].text = resolved[-1].text.rstrip()
            resolved.append(node)
        return resolved

    def _resolve(self, node: Node) -> Iterator[Node]:
        if figure := self._figure(node):
            yield figure
            return
        node.children = self._resolved(node.children)
        if node.kind == "image":
            # A document never fetches anything, so another site's picture becomes a link to it.
            node = Node("link", target=node.target, children=[_text(node.text or node.target)])
        if node.kind == "link":
            yield from self._link(node)
            return
        if node.kind == "heading":
            node.number = max(node.number, 3)
        if node.kind == "blockquote" and node.words.startswith(PROMPT):
            node.kind = "prompt"
        yield node

    def _figure(self, node: Node) -> Node | None:
        if node.kind != "paragraph" or [child.kind for child in node.children] != ["image"]:
            return None
        figure = self.document.figures.get(node.children[0].target.removeprefix(FIGURE))
        if figure is None:
            return None
        self._figures += 1
        return Node(
            "figure", printable(f"Figure {self._figures}. {figure.caption}"), figure.svg, self._figures
        )

    def _link(self, link: Node) -> Iterator[Node]:
        name = link.target.removeprefix("#")
        if link.target.lower().startswith(_SCHEMES):
            yield link
        elif link.words != CITATION:
            yield from link.children
        if name in self.document.exhibits:
            number = self.cited.setdefault(name, len(self.cited) + 1)
            yield Node("cite", f"[{number}]", _anchor(number))


def _anchor(number: int) -> str:
    return f"evidence-{number}"


def _text(words: str, kind: str = "text") -> Node:
    return Node(kind, " ".join(printable(words).splitlines()))


def _heading(level: int, words: str, anchor: str = "") -> Node:
    return Node("heading", target=anchor, number=level, children=[_text(words)])


def _fact(fact: Evidence) -> Node:
    basis = "" if fact.basis == "observed" else f" ({fact.basis})"
    said = f", {fact.field}: {fact.value or '(empty)'}{basis}"
    return Node("paragraph", children=[_text(fact.object or "Cluster", "code_inline"), _text(said)])
