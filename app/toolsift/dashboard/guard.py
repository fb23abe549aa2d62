"""Keeps other web pages from reading the dashboard, and the dashboard's pages from reaching anything else."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = {"127.0.0.1", "localhost"}

# Should trace text ever get through as markup, the browser still fetches nothing from elsewhere.
RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'wasm-unsafe-eval' data: blob:; "
    "frame-ancestors 'self'; form-action 'self'; base-uri 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class OwnPagesOnly:
    """Refuses a Host that is not loopback, which is how DNS rebinding shows, and any Origin but that host.

    Streamlit's own check would let in a page on another local port, and would look up this machine's public address.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or _is_own(Headers(scope=scope)):
            await self.app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            refusal = PlainTextResponse("The dashboard answers only its own pages, at 127.0.0.1 or localhost.", 403)
            await refusal(scope, receive, send)


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    return host.partition(":")[0] in LOOPBACK_NAMES and headers.get("origin") in (None, f"http://{host}")
