"""The process that answers requests. It never opens the store, so no lock or commit can stall it.

It reads JSON lines on stdin: its options, then each destination. It ends when stdin closes, as it does if its
parent is killed. On stdout it writes one line, a `Listening`.
"""

import gc
import os
import signal
import sys
import threading
import time

import msgspec
import uvicorn

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.guard import listen, url_of
from toolsift_ingest.live.receiver.http_endpoint import HttpEndpoint
from toolsift_ingest.live.receiver.intake import Intake
from toolsift_ingest.live.receiver.options import Destination, Listening, ReceiverOptions

WARN_AGAIN_SECONDS = 60
WARNINGS_AT_ONCE = 20
# Longer than exporters keep an idle connection, so that none posts on one that is being closed.
KEEP_ALIVE_SECONDS = 120

_warned: dict[str, float] = {}
_warning = threading.Lock()


def _warn(message: str) -> None:
    with _warning:
        now = time.monotonic()
        for old in [said for said, moment in _warned.items() if now - moment > WARN_AGAIN_SECONDS]:
            del _warned[old]
        if message not in _warned and len(_warned) < WARNINGS_AT_ONCE:
            _warned[message] = now
            print(ascii(message)[1:-1], file=sys.stderr, flush=True)


def _follow_parent(intake: Intake) -> None:
    try:
        for line in sys.stdin.buffer:
            intake.send_to(msgspec.json.decode(line, type=Destination))
    finally:
        os._exit(0)  # What was acknowledged is on disk, and exporters send the rest again.


def _say(listening: Listening) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(listening) + b"\n")
    sys.stdout.flush()


def _listen() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.set_threshold(200_000, 50, 100)
    options = msgspec.json.decode(sys.stdin.buffer.readline(), type=ReceiverOptions)
    intake = Intake(options, msgspec.json.decode(sys.stdin.buffer.readline(), type=Destination), _warn)
    url = grpc_url = trouble = None
    try:
        listener = listen(options.host, options.port)
        url = url_of(listener)
        if options.grpc_port is not None:
            from toolsift_ingest.live.receiver.grpc_endpoint import start_grpc

            _grpc_server, grpc_port = start_grpc(intake, options.grpc_port)
            grpc_url = f"{url.rpartition(':')[0]}:{grpc_port}"
    except ToolsiftError as error:
        trouble = str(error)
        if url is None or options.needs_grpc:
            _say(Listening(trouble=trouble))
            return
    threading.Thread(target=_follow_parent, args=[intake], daemon=True).start()
    config = uvicorn.Config(
        HttpEndpoint(intake),
        lifespan="off",
        ws="none",
        log_level="error",
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=1,
    )
    _say(Listening(url, grpc_url, trouble))
    uvicorn.Server(config).run([listener])
    os._exit(0)  # gRPC's threads would be waited for.


if __name__ == "__main__":
    _listen()
