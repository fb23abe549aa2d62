"""An MCP server on the official SDK that lists the tools of a JSON file, two to a page.

Usage: mcp_server.py TOOLS_FILE [http|sse]. Over HTTP it prints its port, and wants the header `X-Key: open-sesame`.
"""

import json
import os
import socket
import sys
from pathlib import Path

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.sse import SseServerTransport
from mcp.server.stdio import stdio_server
from starlette.responses import Response


async def list_tools(_context, params):
    tools = json.loads(Path(sys.argv[1]).read_text())
    start = int(params.cursor) if params and params.cursor else 0
    following = str(start + 2) if start + 2 < len(tools) else None
    page = [types.Tool.model_validate(tool) for tool in tools[start : start + 2]]
    return types.ListToolsResult(tools=page, next_cursor=os.environ.get("STUCK_CURSOR") or following)


server = Server("tracker", on_list_tools=list_tools)
events = SseServerTransport("/messages/")


async def serve(transport):
    async with transport as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def sse_app(scope, receive, send):
    if scope.get("method") == "GET":
        await serve(events.connect_sse(scope, receive, send))
    elif scope["type"] == "http":
        await events.handle_post_message(scope, receive, send)


def serve_http(app):
    async def guarded(scope, receive, send):
        is_let_in = scope["type"] != "http" or (b"x-key", b"open-sesame") in scope["headers"]
        await (app if is_let_in else Response(status_code=401))(scope, receive, send)

    listening = socket.create_server(("127.0.0.1", 0))
    print(listening.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listening])


if __name__ == "__main__":
    if len(sys.argv) == 2:
        anyio.run(serve, stdio_server())
    else:
        serve_http(sse_app if sys.argv[2] == "sse" else server.streamable_http_app())
