"""The URL holds every filter and selection. Links and widgets write to it, and pages only read it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast
from zlib import crc32

import streamlit as st

from toolsift.dashboard.access import base_path
from toolsift.plain_text import for_terminal
from toolsift.reports.links import address_of, given
from toolsift_queries.window import Filters

FILTERS = tuple(Filters.__annotations__)


def chosen(name: str) -> str | None:
    return st.query_params.get(name) or None


def chosen_number(name: str) -> int | None:
    text = chosen(name) or ""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 10 else None


def filters() -> Filters:
    return cast("Filters", {name: value for name in FILTERS if (value := chosen(name))})


def zone() -> str:
    """The time zone of every time on the page."""
    return chosen("timezone") or str(st.session_state["store_zone"])


def link(page: str, /, **parameters: Any) -> str:
    """To a page, with the window and filters in force. A parameter given as None is dropped."""
    return f"{base_path()}/{address_of(page, **{**filters(), **parameters})}"


def here(**changes: Any) -> str:
    """To this page as it is, but for some parameters. Any change starts each table at its first page again."""
    return address_of("", **_changed(changes)) or "?"


def choose(**changes: Any) -> None:
    """Go to `here(**changes)`."""
    st.query_params.from_dict(given(_changed(changes)))


def select(
    label: str,
    name: str,
    options: Sequence[str],
    *,
    placeholder: str = "All",
    titles: Mapping[str, str] | None = None,
    width: int = 190,
) -> str | None:
    """A value in the URL stays on offer though the store lacks it: dropping it would widen the filter unseen."""
    value = chosen(name)
    options = [*options, value] if value and value not in options else options
    shown = {option: for_terminal((titles or {}).get(option, option)) for option in options}
    st.selectbox(
        label,
        options,
        None,
        lambda option: shown.get(option, option),
        placeholder=placeholder,
        width=width,
        **bound(name, value),
    )
    return value


def text_box(
    label: str, name: str, *, placeholder: str = "", width: int = 190, clears: str | None = None
) -> str | None:
    """A change also drops the parameter `clears`."""
    dropped = {clears: None} if clears else {}
    widget = bound(name, chosen(name) or "", lambda text: choose(**{name: text}, **dropped))
    st.text_input(label, placeholder=placeholder, width=width, **widget)
    return (chosen(name) or "").strip() or None


def bound(name: str, value: Any, write: Callable[[Any], None] | None = None) -> dict[str, Any]:
    """The arguments that make a widget show `value`, and write its changes to the URL."""
    # A new value makes a new widget: one that lags behind a link could otherwise write its old value back.
    key = f"url-{name}-{crc32(repr(value).encode())}"
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    store_value = write or (lambda changed: choose(**{name: changed}))
    return {"key": key, "on_change": lambda: store_value(st.session_state[key])}


def _changed(changes: dict[str, Any]) -> dict[str, Any]:
    return {name: st.query_params.get_all(name) for name in st.query_params if not name.endswith("page")} | changes
