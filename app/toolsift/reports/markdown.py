"""Renders a document as Markdown for a ticket."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from toolsift.plain_text import for_markdown, for_terminal
from toolsift.reports.document import (
    Aside,
    Badge,
    Block,
    Code,
    Document,
    Grid,
    Item,
    Items,
    Link,
    Paragraph,
    Stats,
    Text,
)
from toolsift.reports.printed import printed, shortened
from toolsift.wording import title_of

# What could end a code span or a cell, or be obeyed by a tracker that does not know code spans.
UNSAFE_IN_CODE = re.compile(r"[`|<]|\]\(|://")


def to_markdown(document: Document, url: str | None = None) -> str:
    """Links lead to the dashboard at `url`."""
    return _Writer(url).of(document)


@dataclass(frozen=True)
class _Writer:
    url: str | None

    def of(self, document: Document) -> str:
        parts = [
            f"# {for_markdown(document.title)}",
            for_markdown(document.headline),
            self._text(Aside(document.notes)),
        ]
        parts += self._blocks(document.opening)
        for section in document.sections:
            parts += [f"## {for_markdown(section.heading)}", *self._blocks(section.blocks)]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _blocks(self, blocks: Sequence[Block]) -> Iterator[str]:
        for block in printed(blocks):
            match block:
                case Paragraph(text, tone):
                    yield self._text(("Warning:", text) if tone == "warning" else text)
                case Stats(stats):
                    lines = ((f"{stat.label}:", Link(stat.value, stat.address), stat.detail) for stat in stats)
                    yield "\n".join(f"- {self._text(line)}" for line in lines)
                case Items(items):
                    yield "\n".join(line for each in enumerate(items, 1) for line in self._item(*each))
                case Grid(header, rows, figures) if rows:
                    rule = ["--:" if column in figures else "---" for column in range(len(header))]
                    cells = [map(for_markdown, header), rule, *(map(self._text, row) for row in rows)]
                    yield "\n".join(f"| {' | '.join(line)} |" for line in cells)

    def _item(self, number: int, item: Item) -> Iterator[str]:
        marker = f"{number}. "
        yield f"{marker}**{self._text(item.title)}**"
        lines = [f"{label}: {self._text(text)}" for label, text in item.facts if text]
        if self.url and item.links:
            lines.append(" · ".join(map(self._text, item.links)))
        yield from (f"{' ' * len(marker)}- {line}" for line in lines)

    def _text(self, text: Text) -> str:
        match text:
            case tuple():
                return " ".join(filter(None, map(self._text, text)))
            case Link(words, address):
                return f"[{self._text(words)}]({self.url}/{address})" if self.url and address else self._text(words)
            case Aside(words) if shown := self._text(words):
                return f"*{shown}*"
            case Badge():
                return for_markdown(title_of(text))
            case Code() if not UNSAFE_IN_CODE.search(text):  # JSON reads better so than with every bracket escaped.
                return f"`{' '.join(for_terminal(shortened(text)).split())}`"
            case str():
                return for_markdown(shortened(text) if isinstance(text, Code) else text)
        return ""
