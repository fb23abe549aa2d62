"""Where the dashboard is reached and who may use it. Pages ask the functions at the end."""

from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import streamlit as st

READ_ONLY = "This dashboard is read-only, so nothing can be recorded or uploaded here."
VISITOR_HEADER = "x-toolsift-visitor"  # Set by the guard alone, percent-encoded.


@dataclass(frozen=True)
class Access:
    url: str = "http://127.0.0.1:8501"  # With the base path, and no slash at its end.
    token: str | None = None
    sign_in_secret: str | None = None
    user_header: str = "X-Forwarded-User"
    is_read_only: bool = False

    @property
    def base_path(self) -> str:
        return urlsplit(self.url).path

    @property
    def origin(self) -> str:
        return self.url.removesuffix(self.base_path)

    @property
    def has_sign_in(self) -> bool:
        return bool(self.token or self.sign_in_secret)


_in_force = Access()  # A process serves one dashboard.


def put_in_force(access: Access) -> None:
    global _in_force
    _in_force = access


def is_read_only() -> bool:
    return _in_force.is_read_only


def base_path() -> str:
    """Such as "/toolsift", or empty."""
    return _in_force.base_path


def public_url() -> str:
    return _in_force.url


def visitor_name() -> str | None:
    """Who signed in, if the dashboard has a sign-in."""
    return unquote(st.context.headers.get(VISITOR_HEADER, "")) or None
