"""Renders a document as one HTML file that opens offline."""

import json
from collections.abc import Sequence
from pathlib import Path

from toolsift.plain_text import for_terminal
from toolsift.reports.document import Chart, Document


def to_html(document: Document) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    from toolsift import charts
    from toolsift.charts.style import colour_of

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "filled": _filled,
        "text": for_terminal,
        "colour": colour_of,
        "kind": lambda block: type(block).__name__,
    }
    shown = [block for section in document.sections for block in section.blocks if isinstance(block, Chart)]
    return environment.get_template("report.html.j2").render(
        document=document,
        figures=[json.loads(chart.draw(charts).to_json()) for chart in shown],
        plotly=get_plotlyjs() if shown else "",
    )


def _filled(row: Sequence[str]) -> Sequence[str]:
    """A row without its empty cells at the end, whose room the last cell can then use."""
    return row[: max((index for index, cell in enumerate(row) if cell), default=0) + 1]
