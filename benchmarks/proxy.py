"""What `toolsift proxy` adds to a call. Run as a script, this file is the MCP server behind it."""

import statistics
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any

import anyio
from mcp import Client, StdioServerParameters, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

if TYPE_CHECKING:
    from benchmarks.measuring import Bench

CALLS = 1000
WARM_UP = 20
RESULT = "A line of an order. " * 100
SCHEMA = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
MANUAL = " Answers come in pages of fifty records, and dates are in the zone of the workspace." * 3
TOOLS = [
    {"name": f"{verb}_{thing}", "description": f"{verb} a {thing}.{MANUAL}", "inputSchema": SCHEMA}
    for thing in "order cart invoice parcel coupon review shelf seller refund basket label store".split()  # noqa: SIM905
    for verb in ("get", "list", "search", "update", "delete")
]


def proxy(bench: "Bench") -> None:
    """A merged call through the proxy, in turns with the same call made directly, on the official client."""
    import toolsift
    from benchmarks.measuring import TOOLSIFT, report

    server, menu = [sys.executable, __file__], bench.folder / "menu"
    store = toolsift.open(bench.store())
    store.fetch_catalog(server)
    store.export_plan(menu)
    command = [*TOOLSIFT, "proxy", str(menu)]
    with subprocess.Popen([*command, "--port", "0", "--", *server], stderr=subprocess.PIPE, text=True) as http:
        try:
            targets = {
                "direct": server,
                "stdio": [*command, "--", *server],
                "stdio, with a log": [*command, "--log", str(bench.folder / "calls.jsonl"), "--", *server],
                "HTTP, before a stdio server": http.stderr.readline().split()[1],
            }
            times = anyio.run(_time_calls, targets, bench.sized(CALLS))
        finally:
            http.terminate()
    direct = statistics.median(times.pop("direct"))
    for name, seconds in times.items():
        median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20)[-1]
        detail = f"{1000 * median:.1f} ms against {1000 * direct:.1f} ms direct; 95th percentile {1000 * slow:.1f} ms"
        report(f"Added to a call: {name}", f"{1000 * (median - direct):.1f} ms", detail)


async def _time_calls(targets: dict[str, Any], calls: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in targets}
    async with AsyncExitStack() as stack:
        clients = {}
        for name, target in targets.items():
            reached = target if isinstance(target, str) else StdioServerParameters(command=target[0], args=target[1:])
            clients[name] = await stack.enter_async_context(Client(reached))
        for number in range(WARM_UP + calls):
            for name, client in clients.items():
                tool, action = ("get_order", {}) if name == "direct" else ("order_read", {"action": "get"})
                start = time.perf_counter()
                result = await client.call_tool(tool, {"id": str(number), **action})
                times[name].append(time.perf_counter() - start)
                if result.content[0].text != f"get_order {number} {RESULT}":
                    raise RuntimeError(f"{name} answered {result}")
    return {name: seconds[WARM_UP:] for name, seconds in times.items()}


async def _serve() -> None:
    async def list_tools(_context: Any, _params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(types.Tool.model_validate, TOOLS)))

    async def call_tool(_context: Any, params: Any) -> types.CallToolResult:
        return types.CallToolResult(
            content=[types.TextContent(text=f"{params.name} {params.arguments['id']} {RESULT}")]
        )

    server = Server("shop", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(_serve)
