"""Where the dashboard is reached and who may use it. Pages ask the functions at the end."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

import streamlit as st

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.guard import check_token, is_loopback

READ_ONLY = "This dashboard is read-only, so nothing can be recorded or uploaded here."
VISITOR_HEADER = "x-toolsift-visitor"  # Set by the guard alone, percent-encoded.

_PUBLIC_URL = re.compile(
    r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(?::(\d{1,5}))?((?:/[\w~-][\w.~-]*)*)/?", re.I | re.A
)
_DEFAULT_PORTS = {"http": "80", "https": "443"}


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    url: str = ""  # With the base path, and no slash at its end. If empty, the server fills in its own address.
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


def checked_access(
    host: str, url: str | None, token: str | None, sign_in_secret: str | None, user_header: str, *, is_read_only: bool
) -> Access:
    """Raises ToolsiftError if others could reach the dashboard without a sign-in."""
    if token is None and sign_in_secret is None and (url or not is_loopback(host)):
        raise ToolsiftError(
            f"{'--public-url' if url else f'--host {host}'} opens the traces to others, so it needs a sign-in. Set "
            "TOOLSIFT_DASHBOARD_TOKEN to a long random value, such as the output of `openssl rand -hex 24`, or "
            "TOOLSIFT_SIGN_IN_SECRET if you have a sign-in proxy. See docs/sharing.md."
        )
    for secret, variable in ((token, "TOOLSIFT_DASHBOARD_TOKEN"), (sign_in_secret, "TOOLSIFT_SIGN_IN_SECRET")):
        if secret is not None:
            check_token(host, secret, variable)
    return Access(host, _as_browsers_spell(url) if url else "", token, sign_in_secret, user_header, is_read_only)


def _as_browsers_spell(url: str) -> str:
    """The guard compares it with the Origin that a browser sends."""
    if not (parts := _PUBLIC_URL.fullmatch(url.strip())):
        raise ToolsiftError(f"--public-url '{url}' is not an address like https://tools.example.com/toolsift.")
    scheme, host, port, path = parts[1].lower(), parts[2].lower(), parts[3], parts[4]
    return f"{scheme}://{host}{f':{port}' if port and port != _DEFAULT_PORTS[scheme] else ''}{path}"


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
