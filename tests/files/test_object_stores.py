"""s3:// against an S3-compatible server on loopback."""

import gzip
import io

import boto3
import polars as pl
import pytest
from moto.server import ThreadedMotoServer

from readings import as_lines
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read import locations
from traces import chat

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def put(endpoint, monkeypatch):
    for name, value in {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ENDPOINT_URL_S3": endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
    }.items():
        monkeypatch.setenv(name, value)
    locations._connect.cache_clear()
    client = boto3.client("s3", endpoint_url=endpoint)
    client.create_bucket(Bucket="traces")
    return lambda key, data: client.put_object(Bucket="traces", Key=key, Body=data)


def line(name):
    return as_lines(chat(name, ("find", {}, name)))


def test_a_prefix_loads_as_a_folder_and_unchanged_objects_are_skipped(store, put):
    table = io.BytesIO()
    pl.DataFrame({"conversation": ["c"], "tool": ["find"], "result": ["c"]}).write_parquet(table)
    put("week/day=1/a b%20?.jsonl", line("a"))
    put("week/b.jsonl.gz", gzip.compress(line("b")))
    put("week/c.parquet", table.getvalue())
    put("weekend/other.jsonl", line("other"))
    assert store.ingest("s3://traces/week").loaded == 3
    put("week/day=1/a b%20?.jsonl", line("a") + line("d"))
    report = store.ingest("s3://traces/week/")
    assert (report.unchanged, report.loaded, report.repeated) == (2, 1, 1)
    assert store.ingest(["s3://traces/week/*.parquet", "s3://traces/week/b.jsonl.gz"]).unchanged == 2
    assert sorted(store.sql("select result from tool_calls")["result"]) == ["a", "b", "c", "d"]


def test_a_large_object_is_read_in_pieces_by_other_processes(store, put, monkeypatch):
    monkeypatch.setattr("toolsift_ingest.read.files.PIECE_BYTES", 3000)
    monkeypatch.setattr("toolsift_ingest.engine.load.TASK_BYTES", 3000)
    put("large.jsonl", b"".join(line(f"c{number}") for number in range(40)) + b"{cut\n")
    report = store.ingest("s3://traces/large.jsonl", workers=2)
    assert (report.loaded, [reject[:2] for reject in report.rejects]) == (40, [("s3://traces/large.jsonl", 41)])


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("s3://traces/nothing", "no such object or folder"),
        ("s3://no-such-bucket/", "no such object or folder"),
        ("s3://key:hunter2@traces/week", "through the environment"),
        ("ftp://127.0.0.1/traces", "cannot read ftp://"),
    ],
)
def test_a_bad_address_is_named(store, put, address, cause):
    with pytest.raises(ToolsiftError, match=cause) as error:
        store.ingest(address)
    assert "hunter2" not in str(error.value)
