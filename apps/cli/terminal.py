"""Wrapped, coloured text for a terminal. What a cluster wrote is never read as markup or as a control."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

WIDEST = 110
Words = str | tuple[str, str]  # text, or text and its style


def plain(words: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in words)


def styled(*words: Words) -> Text:
    return Text.assemble(
        *(plain(each) if isinstance(each, str) else (plain(each[0]), each[1]) for each in words)
    )


class Terminal:
    def __init__(self) -> None:
        self._console = Console(markup=False, emoji=False, highlight=False)
        self._console.width = min(self._console.width, WIDEST)

    def blank(self) -> None:
        self._console.line()

    def heading(self, words: str, style: str = "bold") -> None:
        self.blank()
        self.say((words, style))

    def say(self, *words: Words, first: Words = "", rest: Words | None = None) -> None:
        """A paragraph. `first` goes before its first line, and `rest` (or spaces) before the others."""
        margin = styled(first)
        hanging = Text(" " * len(margin)) if rest is None else styled(rest)
        for line in styled(*words).wrap(self._console, max(self._console.width - len(margin), 20)):
            line.rstrip()
            self._console.print(margin + line, soft_wrap=True)
            margin = hanging

    def line(self, *words: Words) -> None:
        """One line however long, for `head` and for chat. A terminal wraps it by itself."""
        self._console.print(styled(*words), soft_wrap=True)

    def command(self, command: str, indent: int = 4) -> None:
        """Never wrapped, and never indented within, so that it runs as it is copied."""
        lines = "\n".join(map(plain, command.splitlines()))
        self._console.print(Text(" " * indent + lines, "cyan"), soft_wrap=True)

    def table(
        self,
        columns: Sequence[str],
        rows: Iterable[Sequence[Words]],
        margin: Words = "  ",
        numeric: bool = False,
    ) -> None:
        """With `numeric`, every column but the first is aligned right."""
        table = Table(box=None, pad_edge=False, header_style="dim")
        for place, column in enumerate(columns):
            table.add_column(
                styled(column), overflow="fold", justify="right" if numeric and place else "left"
            )
        for row in rows:
            table.add_row(*map(styled, row))
        before = styled(margin)
        room = self._console.options.update_width(max(self._console.width - len(before), 20))
        for line in self._console.render_lines(table, room, pad=False):
            self._console.print(before, Segments([*line, Segment.line()]), end="")
