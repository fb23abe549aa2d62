"""Stands before every route: only those who may read the traces get in, and the pages can reach nothing else."""

from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from toolsift.dashboard.access import VISITOR_HEADER, Access
from toolsift.dashboard.sign_in import SignIn
from toolsift_ingest.live.guard import names_loopback

# Should trace text ever get through as markup, the browser still fetches nothing from elsewhere.
RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'wasm-unsafe-eval' data: blob:; "
    "frame-ancestors 'self'; form-action 'self'; base-uri 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
LOCAL_ONLY = "This dashboard has no sign-in, so it answers only at 127.0.0.1 or localhost. See docs/sharing.md."


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access
        self._sign_in = SignIn(access)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(RESPONSE_HEADERS)
                # A cache in between must not hand one visitor's download to the next.
                if not scope["path"].startswith(f"{self._access.base_path}/static/"):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        connection = HTTPConnection(scope)
        refusal, visitor = self._refusal(connection), self._sign_in.visitor(connection)
        if refusal is None and visitor is not None:
            await self._app(_as_visitor(scope, visitor), receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            response = refusal or await self._sign_in.answer(Request(scope, receive))
            await response(scope, receive, send_with_policy)

    def _refusal(self, connection: HTTPConnection) -> Response | None:
        """Of a request that is wrong whoever sends it."""
        access, headers, path = self._access, connection.headers, connection.scope["path"]
        if not access.has_sign_in and (not names_loopback(headers) or _is_forwarded(headers)):
            return PlainTextResponse(LOCAL_ONLY, 403)
        # A browser sends a visitor's cookies also for another site's page, on another port for one.
        if headers.get("origin") not in (None, access.origin, f"http://{headers.get('host')}"):
            return PlainTextResponse("The dashboard answers only its own pages. Check --public-url.", 403)
        if path == access.base_path:
            return RedirectResponse(f"{path}/?{connection.scope['query_string'].decode('latin-1')}".removesuffix("?"))
        if not path.startswith(f"{access.base_path}/"):
            return PlainTextResponse(f"The dashboard is under {access.base_path}/. A proxy must keep that path.", 404)
        return None


def _is_forwarded(headers: Headers) -> bool:
    return any(name in headers for name in ("forwarded", "x-forwarded-for", "x-real-ip"))


def _as_visitor(scope: Scope, visitor: str) -> Scope:
    """The Origin goes too. It is checked, and Streamlit's check would look up this machine's public address."""
    dropped = (b"origin", VISITOR_HEADER.encode())
    headers = [header for header in scope["headers"] if header[0] not in dropped]
    return {**scope, "headers": [*headers, (VISITOR_HEADER.encode(), quote(visitor).encode())]}
