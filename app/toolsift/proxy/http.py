"""Serves streamable HTTP. A client that opens a session gets a connection to the server for itself."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from uuid import uuid4

import anyio
import uvicorn
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, StreamableHTTPServerTransport
from mcp.server.transport_security import RequestBodyLimitMiddleware
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.shared.message import SessionMessage
from mcp.types import CONNECTION_CLOSED, INVALID_REQUEST, JSONRPCRequest
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from toolsift.proxy.relay import Relay, error_reply
from toolsift.proxy.sessionless import Sessionless, json_reply
from toolsift.proxy.tools import Proxy
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.guard import refusal_of

PATH = "/mcp"
MAX_SESSIONS = 64  # Each may be a process.
MAX_REQUEST_BYTES = 16 * 2**20
IDLE_SECONDS = 30 * 60
STOP_SECONDS = 2


def serve_http(proxy: Proxy, listener: socket.socket, token: str | None) -> None:
    endpoint = _Endpoint(proxy, token)
    app = Starlette(routes=[Route(PATH, endpoint)], lifespan=endpoint.lifespan)
    config = uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=STOP_SECONDS)
    uvicorn.Server(config).run([listener])


class _Endpoint:
    def __init__(self, proxy: Proxy, token: str | None) -> None:
        self._proxy, self._token = proxy, token
        self._sessions: dict[str, StreamableHTTPServerTransport] = {}
        self._limited = RequestBodyLimitMiddleware(self._serve, MAX_REQUEST_BYTES)

    @asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async with anyio.create_task_group() as tasks:
            self._tasks: TaskGroup = tasks
            self._sessionless = Sessionless(self._proxy, tasks)
            yield
            tasks.cancel_scope.cancel()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = refusal_of(Headers(scope=scope), self._token)
        await (_refused(*refusal) if refusal else self._limited)(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        version, session_id = headers.get(MCP_PROTOCOL_VERSION_HEADER), headers.get(MCP_SESSION_ID_HEADER)
        if version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS:
            await self._sessionless(scope, receive, send)
        elif session_id in self._sessions:
            await self._sessions[session_id].handle_request(scope, receive, send)
        elif session_id is not None:
            await _refused(404, "The session has ended. Initialize a new one.")(scope, receive, send)
        elif len(self._sessions) >= MAX_SESSIONS:
            await _refused(503, f"{MAX_SESSIONS} sessions are open. Close one.")(scope, receive, send)
        else:
            session_id = uuid4().hex
            self._sessions[session_id] = transport = StreamableHTTPServerTransport(
                session_id, idle_timeout=IDLE_SECONDS
            )
            has_begun = await self._tasks.start(self._run_session, session_id, transport)
            try:
                await transport.handle_request(scope, receive, send)
            finally:
                if not has_begun.is_set():  # The transport refused the request, which was not `initialize`.
                    with anyio.CancelScope(shield=True):
                        await transport.terminate()

    async def _run_session(
        self, session_id: str, transport: StreamableHTTPServerTransport, *, task_status: TaskStatus[anyio.Event]
    ) -> None:
        async with transport.connect() as (from_client, to_client):
            task_status.started(has_begun := anyio.Event())
            try:
                with transport.idle_scope or anyio.CancelScope():
                    await self._relay(from_client, to_client, has_begun)
            finally:
                del self._sessions[session_id]
                with anyio.CancelScope(shield=True):
                    await transport.terminate()

    async def _relay(self, from_client: Any, to_client: Any, has_begun: anyio.Event) -> None:
        """The server is started only once a client has asked to begin."""
        try:
            first = await from_client.receive()
        except (anyio.EndOfStream, anyio.ClosedResourceError):
            return
        has_begun.set()

        async def messages() -> AsyncIterator[Any]:
            yield first
            async for message in from_client:
                yield message

        try:
            await Relay(self._proxy, to_client).run(messages())
        except ToolsiftError as error:
            self._proxy.note(f"toolsift proxy: {error}")
            if isinstance(first, SessionMessage) and isinstance(first.message, JSONRPCRequest):
                await to_client.send(SessionMessage(error_reply(first.message.id, CONNECTION_CLOSED, str(error))))
            await anyio.sleep(0.1)  # Lets the errors reach the client before its streams are closed.


def _refused(status: int, message: str) -> Any:
    return json_reply(error_reply(None, INVALID_REQUEST, message), status)
