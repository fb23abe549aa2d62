"""Addresses of the dashboard's pages, as its own links and a report's spell them."""

from typing import Any
from urllib.parse import urlencode


def given(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if value not in (None, "", [])}


def address_of(page: str, /, **parameters: Any) -> str:
    """From the dashboard's root. A parameter given as None is dropped."""
    return f"{page}?{urlencode(given(parameters), doseq=True)}".removesuffix("?")
