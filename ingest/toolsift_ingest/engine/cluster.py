"""Connects to a Dask cluster that someone else has started."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from toolsift_ingest.errors import ToolsiftError

CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@contextmanager
def connect_to_cluster(address: str, code: Callable[[], str]) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many steps it runs at once."""
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise ToolsiftError("--scheduler needs Dask: pip install 'toolsift[dask]'") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise ToolsiftError(f"--scheduler {address}: no Dask scheduler answers there. See docs/cluster.md.") from error
    # Without --scratch, a partition travels inside its task.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "10 GB"}):
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError as error:
            raise ToolsiftError(f"--scheduler {address}: it has no workers. See docs/cluster.md.") from error
        if others := [worker for worker, found in client.run(code, on_error="return").items() if found != code()]:
            raise ToolsiftError(
                f"The worker at {others[0]} does not run this release of toolsift and its libraries, so its results "
                "could differ. Install the same versions everywhere."
            )
        yield client.get_executor(pure=False), sum(client.nthreads().values())  # type: ignore[no-untyped-call]
