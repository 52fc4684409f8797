import json
import re
import subprocess
from html.parser import HTMLParser
from io import BytesIO

import docx
import pytest
import typst
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from apps.export import pdf
from apps.export.document import Document, Section
from apps.export.formats import FORMATS
from apps.export.layout import Layout
from apps.export.postmortem import postmortem_document
from apps.export.tree import parse
from tests.programs import find
from tests.review.telling import HEALTHY, STUCK, at, event, recorded, series_of, story_of
from vacancy.review.markup import escape, printable, table
from vacancy.timeline.annotations import RowAnnotation
from vacancy.timeline.entry import When
from vacancy.timeline.people import NoteEntry

MARKUP = "<script>x</script> **b** [l](http://a) `c` $(id) #let | &amp; {{y}} \\"
SCRIPTS = ("東京の障害", "서울", "Привет", "Ελλάδα", "สวัสดี")
READABLE = [pytest.param("pdf", marks=pytest.mark.needs("pdftotext")), "docx", "md", "html"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(re.sub(r"<style>.*?</style>", "", html, flags=re.S))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def page_of(document, suffix):
    text = FORMATS[suffix].render(document).decode()
    viewer = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
    return Page(viewer.render(text) if suffix == "md" else text)


def text_of(document, suffix):
    """What a reader sees, without white space."""
    if suffix == "pdf":
        command = [find("pdftotext"), "-raw", "-y", "0", "-H", "790", "-x", "0", "-W", "600", "-", "-"]
        text = subprocess.run(
            command, input=FORMATS["pdf"].render(document), capture_output=True
        ).stdout.decode()
    elif suffix == "docx":
        body = docx.Document(BytesIO(FORMATS["docx"].render(document))).element.body
        text = "".join(body.xpath("//w:t/text()"))
    else:
        text = page_of(document, suffix).text
    return squeezed(text)


def squeezed(text):
    return re.sub(r"[\s\u2060]", "", text)


def document_of(series, **options):
    story = story_of(series, **options)
    return postmortem_document(story, series.board(story), series.actions(story), "title", {})


def written(markdown):
    return Document(title="title", sections=[Section("summary", "Summary", markdown)])


@pytest.mark.parametrize("suffix", READABLE)
def test_every_format_says_all_that_the_document_says(suffix):
    document = document_of(recorded("idle-but-full"))
    text = text_of(document, suffix)
    parts = [
        node for top in Layout(document).nodes() for node in top.walk() if node.kind in ("text", "figure")
    ]
    assert len(parts) > 200
    assert [node.text for node in parts if squeezed(node.text) not in text] == []


def test_json_holds_the_same_sections_with_their_evidence_and_rows():
    document = document_of(recorded("idle-but-full"))
    data = json.loads(FORMATS["json"].render(document))
    assert [each["markdown"] for each in data["sections"]] == [each.markdown for each in document.sections]
    assert set(re.findall(r"\[ref\]\(#(\w+)\)", json.dumps(data["sections"]))) == set(data["exhibits"])
    assert [row["mark"] for row in data["data"]["timeline"] if row["mark"]] == [
        "trigger",
        "impact",
        "mitigation",
        "recovery",
    ]


@pytest.mark.parametrize("suffix", READABLE)
def test_markup_and_other_scripts_stay_text(suffix):
    series = series_of(
        {"08:50": HEALTHY, "09:10": [*STUCK, event("web-1", f"event {MARKUP}", "09:00", "09:05")]}
    )
    note = NoteEntry(id=1, when=When(at("09:05")), text=f"note {MARKUP}\n\x00# {' '.join(SCRIPTS)}")
    document = document_of(series, people=[note], annotations={note.key: RowAnnotation(f"aside {MARKUP}")})
    document.title = f"title {MARKUP}"
    text = text_of(document, suffix)
    assert all(squeezed(f"{where} {MARKUP}") in text for where in ("event", "note", "aside", "title"))
    assert all(sorted(word) == sorted(text[text.find(word[0]) :][: len(word)]) for word in SCRIPTS[:4])


@pytest.mark.needs("pdffonts")
def test_the_pdf_has_a_real_font_for_each_script():
    made = FORMATS["pdf"].render(written(" ".join([*SCRIPTS, "مرحبا", "שלום", "नमस्ते"])))
    fonts = subprocess.run([find("pdffonts"), "-"], input=made, capture_output=True).stdout.decode()
    assert all(f"NotoSans{script}" in fonts for script in ("CJK", "Thai", "Arabic", "Hebrew", "Devanagari"))


@pytest.mark.needs("pdftotext")
def test_a_pdf_names_the_characters_that_no_font_has(monkeypatch):
    monkeypatch.setattr(pdf, "_fonts", lambda: typst.Fonts(include_system_fonts=False))
    assert "hasU+0E31,U+0E44andU+6771,so" in text_of(written("Привет, é. 東 ไั"), "pdf")
    assert "Nofont" not in text_of(written("Привет, “é”."), "pdf")


def test_a_word_document_numbers_its_pages():
    footer = docx.Document(BytesIO(FORMATS["docx"].render(written("Text.")))).sections[0].footer
    assert footer._element.xpath(".//w:fldSimple/@w:instr") == ["PAGE", "NUMPAGES"]


@pytest.mark.parametrize("suffix", ["md", "html"])
def test_an_author_can_neither_run_a_script_nor_make_the_reader_fetch(suffix):
    markdown = (
        "<img src=x onerror=y> [a](javascript:x) ![b](https://example.com/b.png) [c](https://example.com)"
    )
    tags = page_of(written(markdown), suffix).tags
    assert [attributes["href"] for tag, attributes in tags if tag == "a"] == [
        "https://example.com/b.png",
        "https://example.com",
    ]
    assert not {"img", "script"} & {tag for tag, _ in tags}


def test_html_stands_alone_and_its_citations_resolve():
    tags = page_of(document_of(recorded("limitrange-rollout")), "html").tags
    anchors = {f"#{attributes['id']}" for _, attributes in tags if "id" in attributes}
    assert {attributes["href"] for _, attributes in tags if "href" in attributes} <= anchors
    assert [attributes["src"][:18] for _, attributes in tags if "src" in attributes] == [
        "data:image/svg+xml"
    ] * 3


@pytest.mark.parametrize(
    "markdown",
    [
        "",
        "-\n-\n\n1.",
        "> " * 50 + "deep",
        "".join(f"{'  ' * depth}- item\n" for depth in range(30)),
        "*a **b " * 400 + "c" + "** d*" * 400,
        "| a |\n|---|",
        "| | |\n|---|---|\n| | |",
        "```\n```\n\n#\n\n---\n\n[](https://example.com) a  \nb ~~c~~ ![](figure:none) [ref](#e000000)",
        "[![a](https://example.com/a.png)](https://example.com) &#0; &#xFFFF; &#1;",
        "- ```sh\n  ls\n  ```\n- | a |\n  |---|\n  | b |",
    ],
    ids=range(10),
)
def test_any_markdown_exports_in_every_format(markdown):
    assert all(each.render(written(markdown)) for each in FORMATS.values())


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.text(st.sampled_from([*"\\`*_[]()<>|~$&#!+-=.:;1a \n\t\x00é"]), max_size=12))
def test_escaped_text_parses_as_itself(text):
    expected = " ".join(printable(text).split())
    for markdown in (escape(text), table([escape(text)], [])):
        nodes = [node for top in parse(markdown) for node in top.walk()]
        assert "".join(node.text for node in nodes) == expected
        assert {node.kind for node in nodes} <= {"paragraph", "text", "table", "row", "cell"}
