"""Draws a report's document on a page, with a tab for each section."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st
from markupsafe import Markup

from toolsift import charts
from toolsift.dashboard import access, layout, tables
from toolsift.dashboard.markup import anchor, badge, card, fields, html, joined, payload, prose, small
from toolsift.dashboard.timeline import timeline
from toolsift.reports import document
from toolsift.reports.document import Aside, Badge, Block, Code, Link, Text
from toolsift.reports.report import Report


def exports(report: Report, name: str) -> None:
    with st.container(horizontal=True):
        layout.download("Markdown for a ticket", f"{name}.md", partial(report.markdown, access.public_url()))
        layout.download("HTML with charts", f"{name}.html", partial(report.html, access.public_url()))


def show(report: Report) -> None:
    laid_out = report.document()
    layout.section(laid_out.title)
    layout.answer(html("{}", laid_out.headline), _text(laid_out.notes))
    draw(laid_out.opening)
    if sections := {section.key: section for section in laid_out.sections}:
        draw(sections[layout.tabs({key: section.heading for key, section in sections.items()})].blocks)


def draw(blocks: Sequence[Block]) -> None:
    for block in blocks:
        match block:
            case document.Paragraph(text, tone) if tone:
                layout.note(_text(text), tone)
            case document.Paragraph(text) if text:
                layout.put(_text(text))
            case document.Stats(stats):
                layout.stats(*(replace(stat, address=_rooted(stat.address)) for stat in stats))
            case document.Items(items):
                layout.cards(_item(item, f"{place}. " * (len(items) > 1)) for place, item in enumerate(items, 1))
            case document.Table(name, frame, columns, rows) if frame.height:
                tables.table(name, frame, [_column(column) for column in columns], rows=rows)
            case document.Chart(name, figure, days_to):
                layout.chart(figure(charts), name, days_to=_rooted(days_to))
            case document.Timeline(steps, focus):
                timeline(steps, focus)


def _item(item: document.Item, number: str) -> Markup:
    facts = {label: prose(text) if type(text) is str else _text(text) for label, text in item.facts if text}
    return card(
        html("<h3>{}{}</h3>", number, _text(item.title)), fields(facts), small(joined(map(_text, item.links), " · "))
    )


def _column(column: document.Column) -> tables.Column:
    cell = column.cell
    return tables.Column(column.name, column.title, draw=(lambda row: _text(cell(row))) if cell else None)


def _text(text: Text) -> Markup:
    match text:
        case tuple():
            return joined(map(_text, text), " ")
        case Link(words, address):
            return anchor(_text(words), _rooted(address))
        case Aside(words):
            return small(_text(words))
        case Badge():
            return badge(str(text))
        case Code():
            return payload(str(text))
    return html("{}", text or "")


def _rooted(address: str | None) -> str | None:
    return address and f"{access.base_path()}/{address}"
