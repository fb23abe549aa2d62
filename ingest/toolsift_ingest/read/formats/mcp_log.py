"""The JSON-RPC messages between an MCP client and server: bare, in a logger's envelope, or after a line's prefix."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.json_values import decode
from toolsift_ingest.read.fields import find_fields
from toolsift_ingest.read.formats.catalogs import Catalogs
from toolsift_ingest.read.formats.labels import content_key, labelled, read_name
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import read_arguments, read_result
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.records import Item, Observation
from toolsift_ingest.times import parse_time

_MAX_UNANSWERED = 1000  # A call that this many later ones overtook is taken to have had no answer.
# Claude Desktop's `mcp*.log`: a time, the server and a level in either order, and the message or other remarks.
_DESKTOP_LINE = re.compile(rb"(\d{4}-[\d:.TZ+-]+) \[([^\]]+)\] \[([^\]]+)\] (Message from \w+: (?=\{))?")
_DESKTOP_SUFFIX = re.compile(rb" \{ metadata: undefined \}\s*$")
# From revision 2026-07-28 there is no handshake, and each message names its sender.
_CLIENT_INFO, _SERVER_INFO = "io.modelcontextprotocol/clientInfo", "io.modelcontextprotocol/serverInfo"
_CALL_ID_KEYS = ("claudecode/toolUseId", "callId")  # The model's id for the call, in a request's `_meta`.
_TRACE_PARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-([0-9a-f]{16})-")
_LEVELS = (b"info", b"warn", b"error", b"debug")


class _Call(Struct):
    seen: Observation
    identity: str  # Of its tool and arguments.
    is_open: bool = True


class _Session(Struct):
    """One connection. Each side numbers its own requests, so an id can be waiting twice."""

    opening: str
    server: str | None
    version: str | None = None
    client: str | None = None
    conversation_id: str | None = None
    first_id: str | None = None  # Of its first conversation. Its calls are numbered from there.
    call_count: int = 0
    listed_at: Any = None
    waiting: dict[str, list[_Call | None]] = {}
    paused: dict[
        str, _Call
    ] = {}  # Those that asked for input, by their identity, and those that began a task, by its id.


class McpLog(Reader):
    name = "mcp"
    is_stateless = False

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._sessions: dict[tuple[str | None, str | None], _Session] = {}
        self._session_count = 0
        self._calls: deque[_Call] = deque()  # Held until answered, and given out in the order in which they were made.
        self._catalogs = Catalogs(options)

    def recognises(self, document: Document) -> bool:
        if not self._sessions and "tools" in mapping(document.get("result")):
            return False  # A saved answer is a catalog.
        messages = _messages(document)
        # A flat log's line may hold the server's whole answer as its result.
        return bool(messages) and ("method" in messages[0] or document.keys().isdisjoint(("tool", "tool_name")))

    def parse_line(self, line: bytes) -> Document | None:
        prefix = _DESKTOP_LINE.match(line)
        if prefix is None:
            return None
        server = prefix[3] if prefix[2] in _LEVELS else prefix[2]
        try:
            message = decode(_DESKTOP_SUFFIX.sub(b"", line[prefix.end() :])) if prefix[4] else {}
        except ValueError:
            raise BadRecord("the log cut this message short") from None
        return {"time": prefix[1].decode(), "server": server.decode(errors="replace"), "message": message}

    def read(self, document: Document) -> Records:
        fields = find_fields({key: value for key, value in document.items() if not _is_message(value)})
        for message in _messages(document):
            yield from self._read_message(message, fields)
        while self._calls and (not self._calls[0].is_open or len(self._calls) > _MAX_UNANSWERED):
            yield self._calls.popleft().seen

    def finish(self) -> Records:
        yield from (call.seen for call in self._calls)
        yield from self._catalogs.finish()

    def _read_message(self, message: Document, fields: dict[str, Any]) -> Iterator[BadRecord]:
        method, params, number = message.get("method"), mapping(message.get("params")), read_name(message.get("id"))
        scope = (read_name(fields.get("conversation")), read_name(fields.get("server")))
        if method == "initialize" or scope not in self._sessions:
            self._session_count += 1
            self._sessions[scope] = _Session(content_key([message, fields.get("time"), self._session_count]), scope[1])
        session = self._sessions[scope]
        client = params.get("clientInfo") or mapping(params.get("_meta")).get(_CLIENT_INFO)
        session.client = label(mapping(client).get("name")) or session.client
        call = None
        if method == "server/discover":  # A client has started anew.
            session.conversation_id, session.server = None, scope[1]
        elif method == "tools/list" and not params.get("cursor"):
            session.listed_at = fields.get("time")
        elif method == "tools/call":
            call = self._start_call(session, message, fields)
        elif method in ("tasks/get", "tasks/result"):
            call = session.paused.get(str(params.get("taskId")))
        if number is not None and method:
            session.waiting.setdefault(number, []).append(call)
        elif number is not None:
            yield from self._read_answer(session, number, message, fields)

    def _start_call(self, session: _Session, message: Document, fields: dict[str, Any]) -> _Call:
        params = mapping(message.get("params"))
        tool, meta = label(params.get("name")), mapping(params.get("_meta"))
        if tool is None:
            raise BadRecord("the tools/call request names no tool")
        identity = content_key([tool, params.get("arguments") or {}])
        session.call_count += 1
        if ("inputResponses" in params or "requestState" in params) and identity in session.paused:
            return session.paused.pop(identity)  # It is sent again, with the input that the server asked for.
        # Handshakes are all alike, so a session is named after its first call too.
        session.first_id = session.first_id or content_key([session.opening, message])[:16]
        key = content_key([fields.get("conversation"), session.first_id, session.call_count, message])
        session.conversation_id = session.conversation_id or (session.first_id if session.call_count == 1 else key[:16])
        seen = labelled("call", self.name, key, fields, self.options.timezone)
        if parent := _TRACE_PARENT.match(str(meta.get("traceparent"))):
            seen.trace_id, seen.parent_id = parent.groups()
        else:
            seen.conversation_id = seen.conversation_id or session.conversation_id
        seen.server = session.server or self.options.server
        seen.service, seen.service_version = seen.service or session.client, seen.service_version or session.version
        call_id = label(first(meta, *_CALL_ID_KEYS))
        seen.items = [Item("call", read_arguments(params.get("arguments") or {}), call_id, tool)]
        self._calls.append(_Call(seen, identity))
        return self._calls[-1]

    def _read_answer(
        self, session: _Session, number: str, message: Document, fields: dict[str, Any]
    ) -> Iterator[BadRecord]:
        # What the server asks while it handles a call is answered before the call is.
        waiting = session.waiting.get(number)
        call = waiting.pop() if waiting else None
        if not waiting:
            session.waiting.pop(number, None)
        result = mapping(message.get("result"))
        if server := mapping(result.get("serverInfo") or mapping(result.get("_meta")).get(_SERVER_INFO)):
            session.server = session.server or label(server.get("name"))
            session.version = label(server.get("version"))
        if call and call.is_open:
            seen = call.seen
            seen.server, seen.service_version = session.server or seen.server, seen.service_version or session.version
            if outcome := _read_outcome(session, call, message):
                seen.items, call.is_open = [*seen.items, outcome], False
                seen.ended_ns = seen.ended_ns or parse_time(fields.get("time"), self.options.timezone)
        elif call is None and "tools" in result:
            listing = {"server": session.server, "time": session.listed_at, "result": result}
            yield from (fault for fault in self._catalogs.read(listing) if isinstance(fault, BadRecord))


def _read_outcome(session: _Session, call: _Call, answer: Document) -> Item | None:
    """The call's result. None where it goes on: it needs input, or it runs as a task."""
    result = mapping(answer.get("result"))
    task = mapping(result.get("task")) or result
    if "taskId" in task and "status" in task:
        session.paused[str(task["taskId"])] = call
        if task["status"] in ("failed", "cancelled"):
            answer = {"error": task.get("error") or task.get("statusMessage") or task["status"]}
        elif "result" in task:
            answer = task
        else:
            return None
    elif result.get("resultType") == "input_required":
        session.paused[call.identity] = call
        return None
    error = answer.get("error")
    return read_result(_describe(error), is_error=True) if error else read_result(answer.get("result"))


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("jsonrpc" in value or value.get("method") == "tools/call")


def _messages(document: Document) -> list[Document]:
    """The document, or the messages in it: one, or a request and then its response."""
    if _is_message(document):
        return [document]
    values = (
        mapping(value) if isinstance(value, str) and '"jsonrpc"' in value else value for value in document.values()
    )
    return sorted(filter(_is_message, values), key=lambda message: "method" not in message)


def _describe(error: Any) -> Any:
    """A protocol error's message, unless it has data that says more."""
    return error.get("message") or error if isinstance(error, dict) and not error.get("data") else error
