"""Who may reach the receiver, the dashboard and the proxy: this machine alone, or whoever has the token."""

import base64
import errno
import hmac
import ipaddress
import re
import socket
from collections.abc import Mapping

from toolsift_ingest.errors import ToolsiftError

SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def names_loopback(headers: Mapping[str, str]) -> bool:
    """A web page can point a name of its own at 127.0.0.1, which shows in the Host header."""
    return is_loopback(re.sub(r":\d+$", "", headers.get("host", "")))


def check_token(host: str, token: str | None, variable: str = "TOOLSIFT_TOKEN") -> None:
    """Call this before listening. `variable` is where the user puts the token."""
    advice = f"Set {variable} to a long random value, such as the output of `openssl rand -hex 24`."
    if token is None and not is_loopback(host):
        raise ToolsiftError(f"--host '{host}' is open to other machines, so it needs a token. {advice}")
    if token is not None and len(token) < SHORTEST_TOKEN:
        raise ToolsiftError(f"The token has fewer than {SHORTEST_TOKEN} characters. {advice}")
    if token is not None and not re.fullmatch(r"[!-~]+( +[!-~]+)*", token):
        raise ToolsiftError(f"The token has a character that a header cannot carry, such as a line end. {advice}")


def is_same(offered: str, token: str | None) -> bool:
    return token is not None and offered.isascii() and hmac.compare_digest(offered, token)


def has_token(headers: Mapping[str, str], token: str | None) -> bool:
    """As a Bearer token, or as the password of Basic credentials, which are all that Langfuse's SDKs can send."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return scheme.lower() == "bearer" and is_same(value.strip(), token)
    try:
        return is_same(base64.b64decode(value).decode().partition(":")[2], token)
    except ValueError:
        return False


def refusal_of(headers: Mapping[str, str], token: str | None) -> tuple[int, str] | None:
    """For a server whose clients are programs: the status and message that turn a request away, if any."""
    if "origin" in headers:  # Browsers put one on every POST, and programs on none.
        return 403, "Requests from web pages are not accepted."
    if token is not None and not has_token(headers, token):
        return 401, "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`."
    if token is None and not names_loopback(headers):
        return 403, "Address this server as 127.0.0.1 or localhost, or start it with a token."
    return None


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ToolsiftError(f"Port {port} is in use. Choose another with {option}.") from error
        raise ToolsiftError(f"Cannot listen on {host}:{port} ({error.strerror}). Check --host and {option}.") from error
    # Without this, a response's headers and body wait for each other: 40 ms a request.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(host: str, port: int) -> str:
    return f"[{host.strip('[]')}]:{port}" if ":" in host else f"{host}:{port}"


def url_of(listener: socket.socket) -> str:
    """Nobody can connect to 0.0.0.0, so the machine's name stands for it."""
    host, port = listener.getsockname()[:2]
    return f"http://{address_of(socket.gethostname() if ipaddress.ip_address(host).is_unspecified else host, port)}"
