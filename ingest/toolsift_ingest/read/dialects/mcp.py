"""The client and server spans of the Model Context Protocol."""

from typing import Any

from toolsift_ingest.read.dialects.calls import Call
from toolsift_ingest.read.dialects.dialect import Dialect, Kind, text_of
from toolsift_ingest.read.messages.values import first
from toolsift_ingest.read.spans import Span

_CALL_METHOD = "tools/call"
_JSON_RPC_ERRORS = {
    "-32700": "Parse error",
    "-32600": "Invalid request",
    "-32601": "Method not found",
    "-32602": "Invalid params",
    "-32603": "Internal error",
}


def _kind_of(span: Span) -> Kind | None:
    return "call" if span.attributes["mcp.method.name"] == _CALL_METHOD and _tool(span) else "context"


def _tool(span: Span) -> Any:
    """The SDK's client span has the tool only in its name."""
    return first(span.attributes, "gen_ai.tool.name", "mcp.tool.name") or span.name.partition(f"{_CALL_METHOD} ")[2]


def _read_call(span: Span, call: Call) -> None:
    attributes = span.attributes
    call.offer(_tool(span), result=attributes.get("mcp.tool.result.content"))
    call.server = call.server or text_of(first(attributes, "mcp.server.name", "fastmcp.server.name"))
    call.is_error |= attributes.get("mcp.tool.result.is_error") is True
    code = str(first(attributes, "rpc.response.status_code", "rpc.jsonrpc.error_code", "error.type"))
    if code in _JSON_RPC_ERRORS:
        call.is_error = True
        call.reason = f"MCP error {code}: {span.status_message or _JSON_RPC_ERRORS[code]}"


DIALECT = Dialect("mcp", frozenset({"mcp.method.name"}), _kind_of, _read_call)
