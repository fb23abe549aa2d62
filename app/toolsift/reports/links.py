"""Addresses of the dashboard's pages, as its own links and a report's spell them."""

from datetime import time, timedelta
from typing import Any
from urllib.parse import urlencode

from toolsift_queries.window import Coverage, Filters


def given(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if value not in (None, "", [])}


def address_of(page: str, /, **parameters: Any) -> str:
    """From the dashboard's root. A parameter given as None is dropped."""
    return f"{page}?{urlencode(given(parameters), doseq=True)}".removesuffix("?")


def bounds(window: Coverage) -> Filters:
    """A window in words that mean the same after more data has come: dates where it is of whole days, or else times."""
    since, until = (moment and window.local(moment) for moment in (window.since, window.until))
    return {
        "since": since and (since.date() if since.time() == time() else since).isoformat(),
        "until": until and (until.date() - timedelta(days=1) if until.time() == time() else until).isoformat(),
    }
