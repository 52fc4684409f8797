"""DOCX, in Word's own styles so that it can be edited and restyled."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Length, Pt, RGBColor
from docx.table import _Cell
from docx.text.paragraph import Paragraph

from apps.export.document import Document
from apps.export.layout import Layout
from apps.export.pdf import png
from apps.export.tree import Node

WIDTH, TALLEST, INDENT, NARROW = Cm(16.6), Cm(20), Cm(0.63), Cm(4)
ACCENT, INK, MUTED = map(RGBColor.from_string, ("2456C0", "1A202B", "566072"))
PICTURE_SCALE = 0.7
_PARAGRAPH_STYLES = {"blockquote": "Quote", "prompt": "Prompt", "exhibit": "Evidence"}
_EMPHASIS = {"strong": "bold", "em": "italic", "s": "strike"}


def render(document: Document) -> bytes:
    writer = _Writer()
    nodes = Layout(document).nodes()
    writer.file.core_properties.title = nodes[0].words[:255]
    writer.blocks(nodes)
    saved = BytesIO()
    writer.file.save(saved)
    return saved.getvalue()


class _Writer:
    def __init__(self) -> None:
        self.file = docx.Document()
        self.file.core_properties.author = self.file.core_properties.comments = ""
        page = self.file.sections[0]
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2.2)
        _restyle(self.file.styles)
        _number_pages(page.footer.paragraphs[0])
        # python-docx searches every style each time that one is named.
        self.style_ids = {style.name: style.style_id for style in self.file.styles}

    def blocks(self, nodes: Iterable[Node], style: str = "Normal", depth: int = 0) -> None:
        for node in nodes:
            self.block(node, style, depth)

    def block(self, node: Node, style: str, depth: int) -> None:
        match node.kind:
            case "heading":
                self.paragraph(node.children, "Title" if node.number == 1 else f"Heading {node.number - 1}")
            case "bullet_list" | "ordered_list":
                self.items(node, style, depth + 1)
            case "blockquote" | "prompt" | "exhibit":
                self.bookmark(node.target)
                self.blocks(node.children, _PARAGRAPH_STYLES[node.kind], depth)
            case "facts":
                self.table([[[part] for part in fact.children] for fact in node.children], headed=False)
            case "table":
                self.table([[cell.children for cell in row.children] for row in node.children], headed=True)
            case "code_block":
                self.paragraph([Node("text", node.text.rstrip("\n"))], "Listing", depth)
            case "figure":
                self.figure(node)
            case _:
                self.paragraph(node.children, style, depth)

    def paragraph(self, nodes: list[Node], style: str, depth: int = 0) -> Paragraph:
        paragraph = self.file.add_paragraph()
        if depth:
            paragraph.paragraph_format.left_indent = Length(INDENT * depth)
        return self.fill(paragraph, nodes, style)

    def fill(self, paragraph: Paragraph, nodes: list[Node], style: str) -> Paragraph:
        paragraph._p.style = self.style_ids[style]
        _write(paragraph, paragraph._p, nodes, {})
        return paragraph

    def items(self, node: Node, style: str, depth: int) -> None:
        # Word's automatic numbers run on from one list to the next, so these are written out.
        for number, item in enumerate(node.children, node.number):
            leads = bool(item.children) and item.children[0].kind == "paragraph"
            marker = Node("text", f"{number}.\t" if node.kind == "ordered_list" else "•\t")
            line = self.paragraph([marker, *(item.children[0].children if leads else ())], style, depth)
            line.paragraph_format.first_line_indent = Length(-INDENT)
            self.blocks(item.children[leads:], style, depth)

    def table(self, rows: list[list[list[Node]]], headed: bool) -> None:
        widths = _widths(rows)
        table = self.file.add_table(0, len(widths), "Table Grid" if headed else None)
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for index, cells in enumerate(rows):
            for element, nodes in zip(table.add_row()._tr.tc_lst, cells, strict=True):
                shown = [Node("strong", children=nodes)] if headed and not index else nodes
                self.fill(_Cell(element, table).paragraphs[0], shown, "Cell")
        if headed:
            table.rows[0]._tr.get_or_add_trPr().append(_element("w:tblHeader"))
        self.paragraph([], "Cell")

    def figure(self, node: Node) -> None:
        paragraph = self.paragraph([], "Normal")
        paragraph.paragraph_format.keep_with_next = True
        picture = paragraph.add_run().add_picture(BytesIO(png(node.target)))
        scale = min(PICTURE_SCALE, WIDTH / picture.width, TALLEST / picture.height)
        picture.width, picture.height = (
            Length(int(side * scale)) for side in (picture.width, picture.height)
        )
        picture._inline.docPr.set("descr", node.text)
        self.paragraph([Node("text", node.text)], "Caption")

    def bookmark(self, anchor: str) -> None:
        if anchor:
            number, last = anchor.rpartition("-")[2], self.file.element.body[-1]
            last.addprevious(_element("w:bookmarkStart", id=number, name=_bookmark_name(anchor)))
            last.addprevious(_element("w:bookmarkEnd", id=number))


def _widths(rows: list[list[list[Node]]]) -> list[Length]:
    """Short columns get what they need, and long ones share the rest."""
    longest = [
        max(len(Node("", children=cell).words) for cell in column) for column in zip(*rows, strict=True)
    ]
    needs = [Cm(0.5 + 0.2 * min(length, 80)) for length in longest]
    fixed = sum(need for need in needs if need < NARROW)
    if fixed > WIDTH * 0.7 or fixed == sum(needs):
        return [Length(WIDTH * need // sum(needs)) for need in needs]
    return [
        need if need < NARROW else Length((WIDTH - fixed) * need // (sum(needs) - fixed)) for need in needs
    ]


def _write(paragraph: Paragraph, parent: Any, nodes: list[Node], font: dict[str, object]) -> None:
    for node in nodes:
        if node.kind in _EMPHASIS:
            _write(paragraph, parent, node.children, font | {_EMPHASIS[node.kind]: True})
        elif node.kind in ("link", "cite"):
            _write_link(paragraph, node, font)
        else:
            run = paragraph.add_run("\n" if node.kind == "hardbreak" else node.text)
            for name, value in (font | ({"name": "Consolas"} if node.kind == "code_inline" else {})).items():
                setattr(run.font, name, value)
            if parent is not paragraph._p:
                run.font.color.rgb = ACCENT
                parent.append(run._r)


def _write_link(paragraph: Paragraph, node: Node, font: dict[str, object]) -> None:
    link = _element("w:hyperlink")
    paragraph._p.append(link)
    if node.kind == "cite":
        link.set(qn("w:anchor"), _bookmark_name(node.target))
        _write(paragraph, link, [Node("text", node.text)], font | {"superscript": True})
    else:
        link.set(
            qn("r:id"), paragraph.part.relate_to(node.target, RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
        )
        _write(paragraph, link, node.children, font | {"underline": True})


def _bookmark_name(anchor: str) -> str:
    return anchor.replace("-", "_")


def _element(tag: str, **attributes: str) -> Any:
    return OxmlElement(tag, {qn(f"w:{name}"): value for name, value in attributes.items()})


def _number_pages(footer: Paragraph) -> None:
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    for words, counter in (("Page ", "PAGE"), (" of ", "NUMPAGES")):
        footer.add_run(words)
        field = _element("w:fldSimple", instr=counter)
        field.append(footer.add_run("1")._r)
        footer._p.append(field)


def _restyle(styles: Any) -> None:
    normal = styles["Normal"]
    normal.font.name, normal.font.size, normal.paragraph_format.space_after = "Calibri", Pt(10.5), Pt(7)
    for name, size in {"Title": 22, "Heading 1": 14, "Heading 2": 11}.items():
        styles[name].font.size, styles[name].font.color.rgb = Pt(size), INK
        styles[name].paragraph_format.space_after = Pt(5)
    styles["Footer"].font.size, styles["Footer"].font.color.rgb = Pt(8.5), MUTED
    styles["Caption"].font.bold, styles["Caption"].font.color.rgb = False, MUTED
    for edge in styles["Table Grid"].element.xpath("w:tblPr/w:tblBorders/*"):
        edge.set(qn("w:color"), "DADEE6")
    _add_style(styles, "Cell", size=9.5, after=2)
    _add_style(styles, "Evidence", size=8.5, after=2)
    _add_style(styles, "Prompt", size=10.5, after=7, shade="FDF2D9")
    _add_style(styles, "Listing", size=8.5, after=7, shade="EFF1F5").font.name = "Consolas"


def _add_style(styles: Any, name: str, size: float, after: float, shade: str = "") -> Any:
    style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    style.base_style, style.font.size = styles["Normal"], Pt(size)
    if shade:
        style.element.get_or_add_pPr().append(_element("w:shd", val="clear", color="auto", fill=shade))
    style.paragraph_format.space_after = Pt(after)
    return style
