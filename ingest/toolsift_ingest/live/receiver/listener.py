"""The process that answers requests. It never opens the store, so no lock or commit can stall it.

It reads JSON lines on stdin: its options, then each destination. It ends when stdin closes, as it does if its
parent is killed. On stdout it writes one line: its port, or why it cannot listen.
"""

import gc
import os
import signal
import socket
import sys
import threading
import time

import msgspec
import uvicorn

from toolsift_ingest.live.receiver.endpoint import Endpoint
from toolsift_ingest.live.receiver.intake import Intake
from toolsift_ingest.live.receiver.options import Destination, ReceiverOptions

BASE_MEMORY_BYTES = 384 * 2**20
MEMORY_PER_REQUEST_BYTE = 10
WARN_AGAIN_SECONDS = 60
WARNINGS_AT_ONCE = 20
# Longer than exporters keep an idle connection, so that none posts on one that is being closed.
KEEP_ALIVE_SECONDS = 120

_warned: dict[str, float] = {}


def _warn(message: str) -> None:
    now = time.monotonic()
    for old in [said for said, moment in _warned.items() if now - moment > WARN_AGAIN_SECONDS]:
        del _warned[old]
    if message not in _warned and len(_warned) < WARNINGS_AT_ONCE:
        _warned[message] = now
        print(ascii(message)[1:-1], file=sys.stderr, flush=True)


def _follow_parent(endpoint: Endpoint, options: ReceiverOptions) -> None:
    try:
        for line in sys.stdin.buffer:
            endpoint.intake = Intake(options, msgspec.json.decode(line, type=Destination))
    finally:
        os._exit(0)  # What was acknowledged is on disk, and exporters send the rest again.


def _cap_memory(options: ReceiverOptions) -> None:
    """Millions of empty messages take a hundred times their size once parsed. Under a cap, they are refused."""
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        cap = BASE_MEMORY_BYTES + MEMORY_PER_REQUEST_BYTE * options.max_request_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (cap if soft < 0 else min(cap, soft), hard))


def _listen() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000, 50, 100)
    options = msgspec.json.decode(sys.stdin.buffer.readline(), type=ReceiverOptions)
    destination = msgspec.json.decode(sys.stdin.buffer.readline(), type=Destination)
    _cap_memory(options)
    endpoint = Endpoint(options, Intake(options, destination), _warn)
    try:
        family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
        listening = socket.create_server((options.host, options.port), family=family, backlog=2048)
    except OSError as error:
        print(os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror, flush=True)
        return
    # Without this, a response's headers and body wait for each other: 40 ms a request.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    threading.Thread(target=_follow_parent, args=(endpoint, options), daemon=True).start()
    config = uvicorn.Config(
        endpoint,
        lifespan="off",
        ws="none",
        log_level="error",
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    print(listening.getsockname()[1], flush=True)
    uvicorn.Server(config).run([listening])


if __name__ == "__main__":
    _listen()
