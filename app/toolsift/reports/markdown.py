"""Renders a document as Markdown for a ticket."""

from collections.abc import Iterator

from toolsift.plain_text import for_markdown
from toolsift.reports.document import Block, Document, Items, Paragraph, Table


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
            lines = [map(for_markdown, header), rule, *(map(for_markdown, row) for row in rows)]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return ""


def _items(block: Items) -> Iterator[str]:
    for number, item in enumerate(block.items, 1):
        marker = f"{number}. "
        yield f"{marker}**{for_markdown(item.title)}**"
        for label, text in item.facts:
            if text:
                yield f"{' ' * len(marker)}- {label}: {for_markdown(text)}"
