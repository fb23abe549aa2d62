"""The blocks that a page is made of, top to bottom. Trace text reaches the browser only as escaped HTML."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import streamlit as st
from markupsafe import Markup
from plotly.graph_objects import Figure

from toolsift.dashboard.address import chosen, here
from toolsift.dashboard.markup import callout, html, joined, small, with_code
from toolsift.reports.document import Stat as Stat


def put(content: Markup) -> None:
    st.html(html('<div class="ts">{}</div>', content))


def answer(sentence: str, dates: Any = None) -> None:
    put(html('<p class="ts-answer">{}</p>{}', with_code(sentence), small(dates)))


def section(title: Any, explanation: Any = None) -> None:
    put(html("<h2>{}</h2>{}", title, small(explanation)))


def note(content: str, tone: str = "info") -> None:
    put(callout(with_code(content), tone))


def note_later(*notes: tuple[Any, str]) -> None:
    """Keep notes, each a text and a tone, for the top of whichever page is drawn next."""
    st.session_state["notes"] = notes
    st.session_state.pop("notes_address", None)


def waiting_notes(page: str) -> None:
    """They stay until the address changes: new data redraws a page at any moment, and must not take them away."""
    address = (page, st.query_params.to_dict())
    if st.session_state.setdefault("notes_address", address) != address:
        st.session_state.pop("notes", None)
    for content, tone in st.session_state.get("notes", ()):
        note(content, tone)


def empty(title: str, advice: Any = "") -> None:
    put(html('<div class="ts-empty"><h3>{}</h3>{}</div>', title, advice))


def cards(pieces: Iterable[Markup]) -> None:
    put(html('<div class="ts-cards">{}</div>', joined(pieces)))


def stats(*figures: Stat) -> None:
    def tile(stat: Stat) -> Markup:
        body = html("<span>{}</span><b>{}</b>{}", stat.label, stat.value, small(stat.detail))
        if stat.address:
            return html('<a class="ts-figure" href="{}">{}</a>', stat.address, body)
        return html('<div class="ts-figure">{}</div>', body)

    put(html('<div class="ts-figures">{}</div>', joined(map(tile, figures))))


def tabs(titles: Mapping[str, str], name: str = "tab") -> str:
    """Links that choose one of several views, of which the page then works out only the one returned."""
    current = next((key for key in titles if key == chosen(name)), next(iter(titles)))
    links = (
        html('<a href="{}"{}>{}</a>', here(**{name: key}), Markup(' aria-current="page"') * (key == current), title)
        for key, title in titles.items()
    )
    put(html('<nav class="ts-tabs">{}</nav>', joined(links)))
    return current


def chart(figure: Figure, name: str, *, days_to: str | None = None, rows_to: Iterable[str] = ()) -> None:
    """browser.js makes a day's bar lead to `days_to` for that day, or each row's bar to its address."""
    figure.update_layout(meta={"days": days_to, "rows": list(rows_to)})
    st.plotly_chart(figure, key=f"chart-{name}", config={"displayModeBar": False})


def download(label: str, file_name: str, content: Callable[[], str | bytes], *, quiet: bool = False) -> None:
    """The content is made only when the button is pressed."""
    st.download_button(
        label,
        content,
        file_name,
        key=f"download-{file_name}",
        on_click="ignore",
        icon=":material/download:",
        type="tertiary" if quiet else "secondary",
    )
