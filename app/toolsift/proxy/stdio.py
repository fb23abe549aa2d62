"""Serves the one client that started this process."""

import asyncio
import os
import signal
import sys

import anyio
from mcp.server.stdio import stdio_server

from toolsift.proxy.relay import Relay
from toolsift.proxy.tools import Proxy
from toolsift_ingest.errors import ToolsiftError

GRACE_SECONDS = 10  # For the requests that a client sent just before it closed its end.
FLUSH_SECONDS = 0.1


def serve_stdio(proxy: Proxy) -> None:
    anyio.run(_serve, proxy)


async def _serve(proxy: Proxy) -> None:
    async with stdio_server() as (from_client, to_client), to_client:
        with anyio.CancelScope() as serving:
            loop = asyncio.get_running_loop()
            for stop in (signal.SIGINT, signal.SIGTERM):
                signal.signal(stop, lambda *_: loop.call_soon_threadsafe(serving.cancel))
            try:
                await Relay(proxy, to_client).run(from_client, grace_seconds=GRACE_SECONDS)
                return
            except ToolsiftError as error:
                proxy.note(f"toolsift: {error}")
        # The thread that reads stdin cannot be interrupted, so leaving this block would wait for the client.
        await anyio.sleep(FLUSH_SECONDS)
        if proxy.log:
            proxy.log.close()
        sys.stderr.flush()
        os._exit(0 if serving.cancelled_caught else 2)
