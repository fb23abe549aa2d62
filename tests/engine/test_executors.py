"""One process, a pool and a Dask cluster give the same tables, also when a worker is killed."""

import gzip
import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

import toolsift
from toolsift_ingest.engine.pipeline import Pipeline
from traces import chat, cli, write_lines

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("small_steps")]
OTHER_RULES = "[patterns]\nwrites = ['search_*']\n"


@pytest.fixture
def empty(empty_path):
    return toolsift.open(shutil.copy(empty_path, "."))


@pytest.fixture(scope="module")
def expected(loaded_path, tables):
    found = tables(toolsift.open(loaded_path))
    assert len(found["calls"]) > 100
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def dask_cluster(workers=2):
    """The address of a real scheduler, and its worker processes. All listen on loopback only."""
    port, quiet = free_port(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    address = f"tcp://127.0.0.1:{port}"
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(*arguments):
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", "dask", *arguments, *private], **quiet)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        started = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, started


def kill_midway(monkeypatch, kill):
    """Kills once, just after a partition has been handed out."""
    submit, kills = Pipeline.submit, [kill]

    def submit_and_kill(pipeline, partitions, used):
        submit(pipeline, partitions, used)
        if kills and pipeline._running:
            kills.pop()()

    monkeypatch.setattr(Pipeline, "submit", submit_and_kill)
    return kills


def test_many_commits_in_one_process(empty, traces, tables, expected, monkeypatch):
    monkeypatch.setattr("toolsift_ingest.engine.read.BATCH_STEPS", 50)
    monkeypatch.setattr("toolsift_ingest.engine.read.DELIVERY_STEPS", 50)
    empty.ingest(traces, workers=1)
    assert tables(empty) == expected


def test_a_pool_that_loses_a_worker(empty, traces, tables, expected, monkeypatch):
    def kill():
        next(child for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())).kill()

    kills = kill_midway(monkeypatch, kill)
    empty.ingest(traces, workers=2, scratch=".")
    assert not kills
    assert tables(empty) == expected
    assert not list(Path().glob("toolsift-*"))


def test_a_cluster_that_loses_a_worker_loads_and_reanalyses(empty, traces, loaded_path, tables, expected, monkeypatch):
    with dask_cluster() as (address, workers):
        kills = kill_midway(monkeypatch, workers[0].kill)
        empty.ingest(traces, scheduler=address)
        assert not kills
        assert tables(empty) == expected

        Path("toolsift.toml").write_text(OTHER_RULES)
        assert empty.analyse(scheduler=address, scratch=".")
    here = toolsift.open(shutil.copy(loaded_path, "here.duckdb"))
    here.analyse(workers=1)
    assert tables(empty) == tables(here) != expected


def test_a_cluster_with_inputs_and_scratch_files_in_s3(empty, monkeypatch):
    from moto.server import ThreadedMotoServer
    from pyarrow.fs import FileSelector, S3FileSystem

    port, secret = free_port(), "hunter2pass"
    endpoint = f"http://127.0.0.1:{port}"
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
    for name, value in (keys | {"AWS_ENDPOINT_URL_S3": endpoint, "AWS_EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(name, value)
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    try:
        login = {"access_key": "test", "secret_key": "test", "region": "us-east-1", "endpoint_override": endpoint}
        s3 = S3FileSystem(**login, allow_bucket_creation=True)
        s3.create_dir("engine")
        lines = write_lines(
            *(chat(f"c{n}", ("query", {"url": f"mysql://app:{secret}@db/{n}"}, "ok")) for n in range(9))
        )
        with s3.open_output_stream("engine/traces/day.jsonl") as file:
            file.write(lines.read_bytes())

        def scratch_files():
            found = s3.get_file_info(FileSelector("engine/scratch", allow_not_found=True, recursive=True))
            return [each.path for each in found if each.is_file]

        def look(*_):
            import polars as pl

            passed.extend(str(pl.read_ipc(s3.open_input_file(path).read()).rows()) for path in scratch_files())

        passed = []
        with dask_cluster(1) as (address, _):
            empty.ingest("s3://engine/traces", scheduler=address, scratch="s3://engine/scratch", on_progress=look)
        assert "mysql://app:[masked]@db/8" in str(passed) and secret not in str(passed)
        assert not scratch_files()
    finally:
        server.stop()
    assert empty.sql("select count(*) from tool_calls").item() == 9


def test_a_scheduler_that_is_not_there_is_named(empty, monkeypatch):
    monkeypatch.setattr("toolsift_ingest.engine.cluster.CONNECT_SECONDS", 0.2)
    with pytest.raises(toolsift.ToolsiftError, match="no Dask scheduler answers"):
        empty.ingest(write_lines(chat("c", "hello")), scheduler=f"tcp://127.0.0.1:{free_port()}")


@pytest.mark.parametrize("options", [["--workers", "0"], ["--workers", "2", "--scratch", os.devnull]])
def test_a_bad_option_is_named(options):
    result = cli("ingest", write_lines(chat("c", "hello")), *options)
    assert (result.returncode, options[-2] in result.stderr) == (2, True), result.stderr


def test_a_small_compressed_file_that_proves_large_gets_workers(empty, traces, tables, expected, monkeypatch):
    for name in ("BATCH_STEPS", "DELIVERY_STEPS"):
        monkeypatch.setattr(f"toolsift_ingest.engine.read.{name}", 50)
    monkeypatch.setattr("toolsift_ingest.engine.executors._cores", lambda: 2)
    Path("all.gz").write_bytes(gzip.compress(b"".join(path.read_bytes() for path in sorted(traces.iterdir()))))
    kills = kill_midway(monkeypatch, lambda: None)
    empty.ingest("all.gz")
    assert not kills
    assert tables(empty) == expected
