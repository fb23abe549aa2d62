"""Who may post."""

import base64
import hmac
import ipaddress
import re

from starlette.datastructures import Headers

from toolsift_ingest.live.receiver.replies import Refusal


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_access(headers: Headers, token: str | None) -> None:
    # Browsers put an Origin on every POST, and exporters on none.
    if "origin" in headers:
        raise Refusal(403, "Requests from web pages are not accepted.")
    if token is not None:
        if not hmac.compare_digest(_offered_token(headers.get("authorization", "")), token.encode()):
            raise Refusal(401, "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`.")
    # A page can point a name of its own at 127.0.0.1.
    elif not is_loopback(re.sub(r":\d+$", "", headers.get("host", ""))):
        raise Refusal(403, "Address the receiver as 127.0.0.1 or localhost, or start it with a token.")


def _offered_token(authorization: str) -> bytes:
    """Langfuse's SDKs can send only Basic credentials, whose password is their secret key."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() != "basic":
        return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
