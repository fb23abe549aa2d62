"""Renders a document as one HTML file that opens offline."""

import json
from pathlib import Path

from toolsift.plain_text import for_terminal
from toolsift.reports.document import Chart, Document
from toolsift.reports.printed import printed, shortened
from toolsift.wording import title_of


def to_html(document: Document, url: str | None) -> str:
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
        "printed": printed,
        "shortened": shortened,
        "text": for_terminal,
        "colour": colour_of,
        "title_of": title_of,
        "kind": lambda block: type(block).__name__,
    }
    shown = [block for section in document.sections for block in section.blocks if isinstance(block, Chart)]
    return environment.get_template("report.html.j2").render(
        document=document,
        url=url,
        figures=[json.loads(chart.draw(charts).to_json()) for chart in shown],
        plotly=get_plotlyjs() if shown else "",
    )
