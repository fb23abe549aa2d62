"""Passes every message between one client and one server as it is, but for the two requests about tools."""

import time
from contextlib import suppress
from itertools import count
from typing import Any
from uuid import uuid4

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, ServerMessageMetadata, SessionMessage
from mcp.types import (
    CONNECTION_CLOSED,
    INTERNAL_ERROR,
    PROTOCOL_VERSION_META_KEY,
    ErrorData,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    RequestId,
)

from toolsift.proxy.tools import Proxy, Tools, meta_of
from toolsift_ingest.errors import ToolsiftError
from toolsift_queries.planner.calls import Json

Reply = JSONRPCResponse | JSONRPCError
CANCELLED = "notifications/cancelled"
CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError)


class _Open:
    """A request of the client's that has no answer yet."""

    def __init__(self, request: JSONRPCRequest, metadata: Any) -> None:
        self.request, self.metadata = request, metadata
        self.work, self.ended = anyio.CancelScope(), anyio.Event()


class Relay:
    def __init__(self, proxy: Proxy, to_client: Any, *, is_shared: bool = False) -> None:
        """The calls on a shared connection come from many conversations."""
        self._proxy, self._to_client, self._tools = proxy, to_client, Tools(proxy, self._ask)
        self._conversation = None if is_shared else uuid4().hex
        self._open: dict[RequestId, _Open] = {}
        self._waiting: dict[RequestId | None, Any] = {}  # For the answers to the proxy's own requests.
        self._ids = (f"toolsift-{number}" for number in count())
        self._version: str | None = None

    async def run(self, from_client: Any, *, grace_seconds: float = 0) -> None:
        """Returns when the client leaves. Raises ToolsiftError if the server cannot be reached, or leaves first."""
        upstream = self._proxy.upstream
        try:
            async with (
                upstream.connect(is_lasting=True) as (from_server, self._to_server),
                anyio.create_task_group() as tasks,
            ):
                tasks.start_soon(self._follow_server, from_server)
                with suppress(anyio.ClosedResourceError):
                    async for item in from_client:
                        if isinstance(item, SessionMessage):
                            await self._from_client(item, tasks)
                with anyio.move_on_after(grace_seconds):
                    for each in list(self._open.values()):
                        if each.request.method != "subscriptions/listen":
                            await each.ended.wait()
                tasks.cancel_scope.cancel()
        except Exception as error:
            cause = upstream.explain(error, "stopped answering")
            for request_id in list(self._open):
                await self._reply(error_reply(request_id, CONNECTION_CLOSED, cause))
            raise ToolsiftError(cause) from None

    async def _from_client(self, item: SessionMessage, tasks: TaskGroup) -> None:
        message = item.message
        if isinstance(message, JSONRPCRequest):
            self._open[message.id] = opened = _Open(message, item.metadata)
            if message.method in ("tools/list", "tools/call"):
                tasks.start_soon(self._answer, opened)
                return
        elif isinstance(message, JSONRPCNotification) and message.method == CANCELLED:
            request_id = (message.params or {}).get("requestId")
            if isinstance(request_id, int | str) and (cancelled := self._open.pop(request_id, None)):
                cancelled.work.cancel()
                if getattr(cancelled.metadata, "on_request_unanswered", None):
                    await cancelled.metadata.on_request_unanswered()
                if cancelled.request.method in ("tools/list", "tools/call"):
                    return  # `_ask` cancels what it sent, under its own id.
        await self._send(message)

    async def _follow_server(self, from_server: Any) -> None:
        async for item in from_server:
            if not isinstance(item, SessionMessage):
                continue  # A line that is no message. The SDK has said so.
            message = item.message
            if not isinstance(message, Reply):
                self._tools.is_stale |= message.method == "notifications/tools/list_changed"
                with suppress(*CLOSED):
                    related = ServerMessageMetadata(related_request_id=self._related_to(message))
                    await self._to_client.send(SessionMessage(message, related))
            elif waiter := self._waiting.pop(message.id, None):
                waiter.send_nowait(message)
            elif message.id is None or message.id in self._open:
                await self._reply(message)
        raise EOFError("it closed the connection")

    def _related_to(self, message: JSONRPCRequest | JSONRPCNotification) -> RequestId | None:
        """Over HTTP, what a server says about a request must go out on that request's stream."""
        if message.method == "notifications/progress":
            token = (message.params or {}).get("progressToken")
            matches = (
                key for key, each in self._open.items() if meta_of(each.request.params).get("progressToken") == token
            )
            return next(matches, None)
        is_about_a_call = isinstance(message, JSONRPCRequest) or message.method == "notifications/message"
        working = [key for key, each in self._open.items() if each.request.method != "subscriptions/listen"]
        # On a shared connection, a guess could show one client what was meant for another.
        return working[-1] if is_about_a_call and working and (self._conversation or len(working) == 1) else None

    async def _answer(self, opened: _Open) -> None:
        request, began = opened.request, time.time()
        handler = self._tools.call if request.method == "tools/call" else self._tools.menu
        reply: Reply | None = None
        try:
            with opened.work:
                try:
                    reply = JSONRPCResponse(jsonrpc="2.0", id=request.id, result=await handler(request.params or {}))
                except MCPError as error:
                    reply = JSONRPCError(jsonrpc="2.0", id=request.id, error=error.error)
                except Exception as error:  # One malformed answer must not end the session.
                    cause = self._proxy.upstream.explain(error, f"gave no valid answer to {request.method}")
                    reply = error_reply(request.id, INTERNAL_ERROR, cause)
                await self._reply(reply)
        finally:
            if self._proxy.log and request.method == "tools/call":
                self._proxy.log.called(self._conversation or uuid4().hex, began, request, reply)

    async def _reply(self, reply: Reply) -> None:
        opened = None if reply.id is None else self._open.pop(reply.id, None)
        if opened and opened.request.method == "initialize" and isinstance(reply, JSONRPCResponse):
            self._version = reply.result.get("protocolVersion")
        with suppress(*CLOSED):
            await self._to_client.send(SessionMessage(reply))
        if opened:
            opened.ended.set()

    async def _ask(self, method: str, params: Json) -> Json:
        request_id = next(self._ids)
        self._waiting[request_id], replies = anyio.create_memory_object_stream[Reply](1)
        with self._waiting[request_id], replies:
            try:
                await self._send(JSONRPCRequest(jsonrpc="2.0", id=request_id, method=method, params=params))
                reply = await replies.receive()
            finally:
                if self._waiting.pop(request_id, None):
                    with anyio.move_on_after(1, shield=True), suppress(*CLOSED):
                        await self._send(cancellation(request_id))
        if isinstance(reply, JSONRPCError):
            raise MCPError.from_error_data(reply.error)
        return reply.result

    async def _send(self, message: JSONRPCMessage) -> None:
        metadata = ClientMessageMetadata(headers=self._headers(message)) if self._proxy.upstream.is_url else None
        await self._to_server.send(SessionMessage(message, metadata))

    def _headers(self, message: JSONRPCMessage) -> dict[str, str]:
        """HTTP repeats parts of a message in its headers, and they must match the message as it is now."""
        params = message.params or {} if isinstance(message, JSONRPCRequest) else {}
        version = meta_of(params).get(PROTOCOL_VERSION_META_KEY)
        if not isinstance(message, JSONRPCRequest) or not isinstance(version, str):
            return {inbound.MCP_PROTOCOL_VERSION_HEADER: self._version} if self._version else {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: message.method}
        name = params.get(inbound.NAME_BEARING_METHODS.get(message.method, ""))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
        if message.method == "tools/call" and self._tools.router:
            schema = self._tools.router.old_tools.get(str(name), {}).get("inputSchema")
            headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), params.get("arguments") or {})
        return headers


def error_reply(request_id: RequestId | None, code: int, message: str, data: Any = None) -> JSONRPCError:
    error = ErrorData(code=code, message=message, **({} if data is None else {"data": data}))
    return JSONRPCError(jsonrpc="2.0", id=request_id, error=error)


def cancellation(request_id: RequestId) -> JSONRPCNotification:
    return JSONRPCNotification(jsonrpc="2.0", method=CANCELLED, params={"requestId": request_id})
