"""An MCP server of 60 tools on the official SDK, and the means to reach it directly or through the proxy.

Usage: shop_server.py [http]. A call's `note` picks a behaviour. A file `drift` in the folder changes the tool list.
"""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

COMMAND = [sys.executable, __file__]
THINGS = ["order", "customer", "invoice", "parcel", "supplier", "coupon", "review", "shelf", "basket", "voucher"]
MANUAL = (
    " The service allows six hundred requests a minute for each account. Dates are given in the zone of the workspace."
    " Long answers come in pages of fifty records, newest first."
)
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}
changes = InMemorySubscriptionBus()


def definition(verb, thing):
    key = {f"{thing}_id": {"type": "string", "description": f"The id of the {thing}.", "x-mcp-header": "Id"}}
    required = {
        "get": key,
        "list": {},
        "search": {"query": {"type": "string"}},
        "create": {"title": {"type": "string"}},
        "update": key | {"state": {"type": "string", "enum": ["new", "paid", "held", "sent", "lost"]}},
        "delete": key,
    }[verb]
    properties = required | {"note": {"type": "string", "description": "A remark for the audit trail."}}
    return {
        "name": f"{verb}_{thing}",
        "title": f"{verb} {thing}".title(),
        "description": f"{verb.title()} a {thing} of the shop.{MANUAL}",
        "inputSchema": {"type": "object", "properties": properties, "required": list(required)},
        "outputSchema": {"type": "object", "properties": {"tool": {"type": "string"}}, "required": ["tool"]},
        "annotations": {"readOnlyHint": verb in ("get", "list", "search")},
    }


TOOLS = {
    tool["name"]: tool
    for thing in THINGS
    for tool in (definition(verb, thing) for verb in ("get", "list", "search", "create", "update", "delete"))
}


def arguments_for(name):
    schema = TOOLS[name]["inputSchema"]
    return {key: schema["properties"][key].get("enum", [f"{key}-7"])[0] for key in schema["required"]}


def answer(name, arguments):
    """An order names its parcel, or two if its id says so."""
    order = arguments.get("order_id", "")
    parcels = [{"id": f"parcel-{place}-of-{order}"} for place in range(1 + ("split" in order))]
    return {"tool": name, "arguments": arguments} | ({"parcels": parcels} if name == "get_order" else {})


async def list_tools(_context, params):
    tools = dict(TOOLS)
    if Path("drift").exists():
        tools["count_stars"] = definition("list", "star") | {"name": "count_stars"}
        for name in ("get_invoice", "get_parcel", "delete_coupon"):
            tools[name] = TOOLS[name] | {"inputSchema": {"type": "object", "properties": {"ref": {"type": "integer"}}}}
        del tools["search_invoice"]
    start = int(params.cursor) if params and params.cursor else 0
    page = [types.Tool.model_validate(tool) for tool in list(tools.values())[start : start + 25]]
    return types.ListToolsResult(tools=page, next_cursor=str(start + 25) if start + 25 < len(tools) else None)


async def call_tool(context, params):
    arguments = params.arguments or {}
    body = answer(params.name, arguments)
    match arguments.get("note"):
        case "progress":
            for done in (1, 2):
                await context.session.report_progress(done, 2)
        case "wait":
            await context.session.report_progress(1, 2)
            try:
                await anyio.sleep_forever()
            finally:
                Path("cancelled").touch()
        case "ask" if context.protocol_version < "2026":
            body["name"] = (await context.session.elicit_form("Who?", FORM, context.request_id)).content["name"]
        case "ask" if params.request_state != params.name:
            asking = types.ElicitRequest(params=types.ElicitRequestFormParams(message="Who?", requested_schema=FORM))
            return types.InputRequiredResult(input_requests={"who": asking}, request_state=params.name)
        case "ask":
            body["name"] = params.input_responses["who"].content["name"]
        case "fail":
            return types.CallToolResult(content=[types.TextContent(text="Out of stock.")], is_error=True)
        case "refuse":
            raise MCPError(-32050, "The till is closed.", {"opens": 9})
        case "drift":
            Path("drift").touch()
            await changes.publish(ToolsListChanged())
        case "crash":
            os._exit(1)
    return types.CallToolResult(content=[types.TextContent(text=json.dumps(body))], structured_content=body)


async def read_resource(_context, params):
    return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, text="Nine to five.")])


async def get_prompt(_context, params):
    return types.GetPromptResult(
        messages=[types.PromptMessage(role="user", content=types.TextContent(text=params.name))]
    )


def connect(target, **options):
    """The official client, for a command or a URL."""
    if not isinstance(target, str):
        target = StdioServerParameters(command=target[0], args=list(map(str, target[1:])), cwd=Path.cwd())
    return Client(target, **options)


def proxy_command(folder, *options, upstream=COMMAND):
    return [sys.executable, "-m", "toolsift", "proxy", str(folder), *map(str, options), "--", *upstream]


@contextmanager
def listening(command, **options):
    """Starts a server that names its URL on its first line of stderr."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield next(word for word in process.stderr.readline().split() if word.startswith("http"))
        finally:
            process.terminate()
            errors = process.communicate(timeout=60)[1]
            assert "Traceback" not in errors, errors


async def serve_stdio(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    shop = Server(
        "shop",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_read_resource=read_resource,
        on_get_prompt=get_prompt,
        on_subscriptions_listen=ListenHandler(changes),
    )
    if sys.argv[1:] == ["http"]:
        import uvicorn

        listener = socket.create_server(("127.0.0.1", 0))
        print(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
        config = uvicorn.Config(shop.streamable_http_app(), log_level="critical", timeout_graceful_shutdown=1)
        uvicorn.Server(config).run([listener])
    else:
        anyio.run(serve_stdio, shop)
