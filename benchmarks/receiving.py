"""OTLP/HTTP on loopback, from the first request until every span can be queried: toolsift and its peers."""

import os
import signal
import socket
import sqlite3
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import toolsift
from benchmarks.measuring import TOOLSIFT, Bench, Run, report, verify, watched
from benchmarks.synthetic import Generator, Recipe, as_protobuf

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))
LIMIT_SECONDS = 600
# Phoenix binds gRPC to every address whatever its settings say, so that server is left unstarted.
PHOENIX = """
from phoenix.server.grpc_server import GrpcServer
async def unstarted(self): pass
GrpcServer.__aenter__ = unstarted
from phoenix.server.main import main
main()
"""


@dataclass(frozen=True)
class Peer:
    spans: int
    arguments: list[str]
    environment: dict[str, str]
    health: str


PEERS = {
    "mlflow": Peer(
        200_000,
        "-m mlflow server --host 127.0.0.1 --port {port} --workers 1 --backend-store-uri sqlite:///{folder}/mlflow.db".split(),  # noqa: SIM905
        {
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        },
        "/health",
    ),
    "phoenix": Peer(
        5000,  # All 200,000 would take half an hour.
        ["-c", PHOENIX, "serve"],
        {
            "PHOENIX_HOST": "127.0.0.1",
            "PHOENIX_PORT": "{port}",
            "PHOENIX_WORKING_DIR": "{folder}",
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
            "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
            "PHOENIX_ENABLE_MCP_SERVER": "false",
            "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
        },
        "/healthz",
    ),
}


def receive(bench: Bench) -> None:
    """`toolsift receive` against each peer named with --peer."""
    generator = Generator(Recipe(bench.sized(200_000), bench.seed))
    bodies = [as_protobuf(export) for export in generator.exports()]
    path, port, spans = bench.store(), free_port(), generator.totals.spans
    store = toolsift.open(path)
    with serving([*TOOLSIFT, "receive", "--db", str(path), "--port", str(port)], port, "/") as pid:
        run = _send(pid, port, bodies, lambda: store.sql("select count(*) from observations").item() >= spans)
    verify(path, generator.totals)
    rate, size = spans / run.seconds, path.stat().st_size / spans
    report("toolsift receive", f"{rate:,.0f} spans/s", f"{run.peak_mb:.0f} MB, {size:.0f} B a span stored")
    for name, python in bench.peers.items():
        peer_rate, peer_size, peer_run = _measure_peer(name, python, bench)
        detail = f"{peer_rate:,.0f} spans/s, {peer_run.peak_mb:.0f} MB, {peer_size:,.0f} B a span stored"
        report(f"against {name}", f"{rate / peer_rate:.1f} times its rate, {size / peer_size:.3f} of its size", detail)


def _measure_peer(name: str, python: str, bench: Bench) -> tuple[float, float, Run]:
    peer, port = PEERS[name], free_port()
    spans = bench.sized(peer.spans)
    bodies = [as_protobuf(export) for export in Generator(Recipe(spans, bench.seed)).exports()]
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:

        def filled(text: str) -> str:
            return text.format(port=port, folder=folder)

        def ask(query: str) -> int:
            with closing(sqlite3.connect(Path(folder) / f"{name}.db", timeout=60)) as database:
                return int(database.execute(query).fetchone()[0])

        environment = {"PATH": f"{Path(python).parent}:/usr/bin:/bin", "HOME": folder, "DO_NOT_TRACK": "true"}
        environment |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True"} | {
            key: filled(text) for key, text in peer.environment.items()
        }
        with serving([python, *map(filled, peer.arguments)], port, peer.health, environment, folder) as pid:
            time.sleep(5)  # Its start-up work is not timed.
            run = _send(pid, port, bodies, lambda: ask("select count(*) from spans") >= spans)
            size = ask("select page_count * page_size from pragma_page_count, pragma_page_size")
    return spans / run.seconds, size / spans, run


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(
    command: list[str], port: int, health: str, environment: dict[str, str] | None = None, folder: str | None = None
) -> Iterator[int]:
    quiet = subprocess.DEVNULL
    server = subprocess.Popen(command, env=environment, cwd=folder, stdout=quiet, stderr=quiet, start_new_session=True)

    def answers() -> bool:
        if server.poll() is not None:
            raise RuntimeError(f"{command} stopped")
        try:
            HTTP.open(f"http://127.0.0.1:{port}{health}", timeout=2).close()
        except OSError as error:
            return isinstance(error, urllib.error.HTTPError)
        return True

    try:
        _wait_until(answers)
        yield server.pid
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                server.wait(20)
            os.killpg(server.pid, signal.SIGKILL)


def _send(pid: int, port: int, bodies: list[bytes], is_stored: Callable[[], bool]) -> Run:
    """One request at a time, as an exporter sends them."""
    headers = {"Content-Type": "application/x-protobuf", "x-mlflow-experiment-id": "0"}

    def is_accepted(body: bytes) -> bool:
        try:
            HTTP.open(urllib.request.Request(f"http://127.0.0.1:{port}/v1/traces", body, headers), timeout=120).read()
        except urllib.error.HTTPError as error:
            if error.code in (429, 503):
                return False
            raise
        return True

    with watched(pid) as run:
        for body in bodies:
            _wait_until(lambda body=body: is_accepted(body))
        _wait_until(is_stored)
    return run


def _wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + LIMIT_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.25)
