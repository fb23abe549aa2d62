"""Renders a document as Markdown for a ticket."""

import re
from collections.abc import Iterator

from toolsift.plain_text import for_markdown, for_terminal
from toolsift.reports.document import Block, Code, Document, Items, Paragraph, Table

# What could end a code span or a cell, or be obeyed by a tracker that does not know code spans.
UNSAFE_IN_CODE = re.compile(r"[`|<]|\]\(|://")


def to_markdown(document: Document) -> str:
    parts = [f"# {for_markdown(document.title)}", *map(_block, document.opening)]
    for section in document.sections:
        parts += [f"## {for_markdown(section.heading)}", *map(_block, section.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Paragraph(text, is_aside):
            return f"*{for_markdown(text)}*" if is_aside else for_markdown(text)
        case Items():
            return "\n".join(_items(block))
        case Table(header, rows, figures) if rows:
            rule = ["--:" if column in figures else "---" for column in range(len(header))]
            lines = [map(for_markdown, header), rule, *(map(_text, row) for row in rows)]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return ""


def _text(text: str) -> str:
    """JSON reads better as code than with every bracket escaped."""
    if isinstance(text, Code) and text.strip() and not UNSAFE_IN_CODE.search(text):
        return f"`{' '.join(for_terminal(text).split())}`"
    return for_markdown(text)


def _items(block: Items) -> Iterator[str]:
    for number, item in enumerate(block.items, 1):
        marker = f"{number}. "
        yield f"{marker}**{for_markdown(item.title)}**"
        for label, text in item.facts:
            if text:
                yield f"{' ' * len(marker)}- {label}: {_text(text)}"
