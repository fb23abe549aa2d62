"""Serves HTTP requests of MCP's revision of 2026-07-28, which has no sessions. They share one connection."""

import math
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp.shared.inbound import ERROR_CODE_HTTP_STATUS, InboundLadderRejection, classify_inbound_request
from mcp.shared.message import SessionMessage
from mcp.shared.subscriptions import SUBSCRIPTION_ID_META_KEY
from mcp.types import (
    CONNECTION_CLOSED,
    INVALID_PARAMS,
    INVALID_REQUEST,
    JSONRPCError,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    jsonrpc_message_adapter,
)
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from toolsift.proxy.relay import CLOSED, Relay, Reply, cancellation, error_reply
from toolsift.proxy.tools import Proxy, meta_of
from toolsift_ingest.errors import ToolsiftError

QUICK_SECONDS = 1  # An answer that takes longer is streamed, which also shows when its client has left.


class Sessionless:
    def __init__(self, proxy: Proxy, tasks: TaskGroup) -> None:
        self._proxy, self._tasks = proxy, tasks
        self._to_relay: Any = None
        self._outboxes: dict[Any, Any] = {}  # Of the open requests, by the id that the server knows.
        self._ids = count(1)
        self._has_served = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = Request(scope, receive)
        request = await _read(http)
        if isinstance(request, Response):
            await request(scope, receive, send)
            return
        # Clients choose their ids and progress tokens, so two may choose the same.
        number, params = next(self._ids), request.params or {}
        meta = meta_of(params) | ({"progressToken": number} if "progressToken" in meta_of(params) else {})
        self._outboxes[number], inbox = anyio.create_memory_object_stream[JSONRPCMessage](math.inf)
        try:
            self._forward(request.model_copy(update={"id": number, "params": params | {"_meta": meta}}))
            first = None
            with anyio.move_on_after(QUICK_SECONDS):
                first = _restored(await inbox.receive(), request)
            response = (
                json_reply(first) if isinstance(first, Reply) else EventSourceResponse(_events(first, inbox, request))
            )
            await response(scope, receive, send)
        finally:
            inbox.close()
            if outbox := self._outboxes.pop(number, None):  # Closing the stream is how a client cancels.
                outbox.close()
                self._forward(cancellation(number))

    def _forward(self, message: JSONRPCMessage) -> None:
        if self._to_relay is None:
            self._to_relay, from_clients = anyio.create_memory_object_stream[SessionMessage](math.inf)
            self._tasks.start_soon(self._run, self._to_relay, from_clients)
        self._to_relay.send_nowait(SessionMessage(message))

    async def _run(self, to_relay: Any, from_clients: Any) -> None:
        try:
            await Relay(self._proxy, self, is_shared=True).run(from_clients)
        except ToolsiftError as error:
            self._proxy.note(f"toolsift proxy: {error}")
            if self._to_relay is to_relay:
                self._to_relay = None  # The next request connects again.
                for number in list(self._outboxes):
                    await self.send(SessionMessage(error_reply(number, CONNECTION_CLOSED, str(error))))

    async def send(self, item: SessionMessage) -> None:
        """The relay's messages, each to the client that it is for."""
        message = item.message
        if not isinstance(message, Reply):
            related = getattr(item.metadata, "related_request_id", None)
            if outbox := self._outboxes.get(meta_of(message.params).get(SUBSCRIPTION_ID_META_KEY, related)):
                outbox.send_nowait(message)
        elif outbox := self._outboxes.pop(message.id, None):
            with outbox, suppress(*CLOSED):
                outbox.send_nowait(message)
            self._has_served |= not isinstance(message, JSONRPCError)
            if not self._has_served and not self._outboxes and self._to_relay:
                # An older server has refused a client's probe. The client goes on with a session.
                self._to_relay.close()
                self._to_relay = None


async def _read(http: Request) -> JSONRPCRequest | Response:
    """The request, or the response that ends the matter."""
    if http.method != "POST":
        return Response(status_code=405, headers={"Allow": "POST"})
    try:
        message = jsonrpc_message_adapter.validate_json(await http.body(), by_name=False)
    except ValueError:
        message = None
    if isinstance(message, JSONRPCNotification):
        return Response(status_code=202)
    if not isinstance(message, JSONRPCRequest):
        return json_reply(error_reply(None, INVALID_REQUEST, "The body must be one JSON-RPC request."), 400)
    verdict = classify_inbound_request({"method": message.method, "params": message.params}, headers=http.headers)
    if isinstance(verdict, InboundLadderRejection):
        return json_reply(error_reply(message.id, verdict.code, verdict.message, verdict.data), 400)
    return message


async def _events(first: JSONRPCMessage | None, inbox: Any, request: JSONRPCRequest) -> AsyncIterator[dict[str, str]]:
    if first:
        yield {"event": "message", "data": _json(first)}
    async for message in inbox:
        yield {"event": "message", "data": _json(_restored(message, request))}


def _restored(message: JSONRPCMessage, request: JSONRPCRequest) -> JSONRPCMessage:
    """With the id and the progress token that its client chose."""

    def own(body: dict[str, Any]) -> dict[str, Any]:
        if SUBSCRIPTION_ID_META_KEY in meta_of(body):
            body = body | {"_meta": meta_of(body) | {SUBSCRIPTION_ID_META_KEY: request.id}}
        return body

    if isinstance(message, Reply):
        result = {} if isinstance(message, JSONRPCError) else {"result": own(message.result)}
        return message.model_copy(update={"id": request.id, **result})
    params = own(message.params or {})
    if message.method == "notifications/progress":
        params = params | {"progressToken": meta_of(request.params).get("progressToken")}
    return message.model_copy(update={"params": params})


def json_reply(reply: Reply, status: int = 200) -> Response:
    # A handler's "invalid params" is an answer to a well-formed request.
    if status == 200 and isinstance(reply, JSONRPCError) and reply.error.code not in (INVALID_PARAMS, INVALID_REQUEST):
        status = ERROR_CODE_HTTP_STATUS.get(reply.error.code, 200)
    return Response(_json(reply), status, media_type="application/json")


def _json(message: JSONRPCMessage) -> str:
    return message.model_dump_json(by_alias=True, exclude_unset=True)
