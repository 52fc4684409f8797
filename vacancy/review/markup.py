"""Writing Markdown. Whatever comes from a cluster or a person goes through `escape`."""

import re
from collections.abc import Iterable, Sequence

PROMPT = "To fill in:"
FIGURE = "figure:"
CITATION = "ref"

# An underscore inside a word and a lone ampersand mean nothing, and authors have to read the source.
_INLINE = re.compile(r"[\\`*\[\]>|~$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|(?<!\S)#|!$")
_OPENING = re.compile(r"^( ?(?:\d+(?=[.)](?:\s|$))|(?=[-+=])))")
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Without control characters, which XML cannot hold, and overrides that would reverse later text."""
    return _UNPRINTABLE.sub("", text)


def escape(text: str) -> str:
    one_line = re.sub(r"\s+", " ", printable(text))
    escaped = _OPENING.sub(r"\1\\", _INLINE.sub(r"\\\g<0>", one_line))
    # Not every viewer honours a backslash before a tag.
    return escaped.replace("<", "&lt;")


def fence(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_block(text: str, language: str = "") -> str:
    return f"{fence(text, 3)}{language}\n{text.rstrip()}\n{fence(text, 3)}"


def prompt(question: str) -> str:
    return f"> **{PROMPT}** {escape(question)}"


def without_prompts(markdown: str) -> str:
    """A prompt with an answer typed after its question stays."""
    return re.sub(rf"^> \*\*{PROMPT}\*\* .*\?[ \t]*$\n*", "", markdown, flags=re.M).strip()


def figure(name: str) -> str:
    return f"![{name}]({FIGURE}{name})"


def citation(exhibit: str) -> str:
    return f"[{CITATION}](#{exhibit})"


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (columns, ["---"] * len(columns), *rows))


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
