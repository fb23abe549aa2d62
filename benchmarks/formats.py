"""Loads the same synthetic conversations, with real text, in each format and by each way in."""

import gzip
import json
import logging
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import boto3
import polars as pl
from moto.server import ThreadedMotoServer

import toolsift
from benchmarks.format_writers import WRITERS, Document, Talk, clickhouse, console_spans, flat_calls, talks_of
from benchmarks.measuring import TOOLSIFT, Bench, json_loop_seconds, measure, report_ratio
from benchmarks.synthetic import Generator, Recipe, as_json_line

Way = tuple[str, list[str | Path]]  # A name, and the arguments that load it.


def formats(bench: Bench) -> None:
    """Each way in against the same calls as OTLP JSON, on a small and a large input."""
    otlp = bench.folder / "otlp" / "traces.jsonl"
    otlp.parent.mkdir(exist_ok=True)
    for spans in (bench.sized(200), bench.sized(10_000)):
        talks = list(talks_of(Generator(Recipe(spans, bench.seed, has_real_text=True))))
        calls = sum(len(talk.steps) for talk in talks)
        otlp.write_bytes(b"".join(as_json_line(talk.spans) for talk in talks))
        reference = measure(*TOOLSIFT, "ingest", otlp, "--db", bench.store()).seconds
        report_ratio(f"{calls:,} calls as OTLP JSON, against json.loads", reference, json_loop_seconds(otlp))
        for name, arguments in _ways(talks, otlp, bench.folder / "input"):
            run = measure(*TOOLSIFT, *arguments, "--db", store := bench.store())
            if (found := toolsift.open(store).coverage().calls) != calls:
                raise RuntimeError(f"{name}: {found} calls, not {calls}")
            report_ratio(
                f"{calls:,} calls as {name}, against OTLP JSON", run.seconds, reference, f"{run.peak_mb:.0f} MB"
            )


def _ways(talks: list[Talk], otlp: Path, path: Path) -> Iterator[Way]:
    for write in WRITERS:
        with path.open("w") as file:
            file.writelines(json.dumps(document) + "\n" for talk in talks for document in write(talk))
        yield write.__name__, ["ingest", path]
    calls = pl.DataFrame([call for talk in talks for call in flat_calls(talk)])
    calls.write_csv(path)
    yield "flat_calls in CSV", ["ingest", path]
    calls.write_parquet(path)
    yield "flat_calls in Parquet", ["ingest", path]
    pl.DataFrame([row for talk in talks for row in clickhouse(talk)], infer_schema_length=None).write_parquet(path)
    yield "clickhouse in Parquet", ["ingest", path]
    path.write_bytes(gzip.compress(otlp.read_bytes(), compresslevel=1))
    yield "OTLP JSON in gzip", ["ingest", path]
    for kind in ("zip", "tar"):
        yield f"OTLP JSON in a {kind}", ["ingest", shutil.make_archive(str(path), kind, otlp.parent)]
    with _bucket(otlp) as address:
        yield "OTLP JSON on S3 (loopback)", ["ingest", address]
    spans = [span for talk in talks for span in console_spans(talk)]
    with _phoenix(spans):
        yield "a pull from Phoenix's API (loopback)", ["pull", "phoenix", "--since", spans[0]["start_time"][:10]]


@contextmanager
def _bucket(path: Path) -> Iterator[str]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    os.environ.update(AWS_ACCESS_KEY_ID="test", AWS_SECRET_ACCESS_KEY="test", AWS_DEFAULT_REGION="us-east-1")
    os.environ.update(AWS_ENDPOINT_URL=endpoint, AWS_ENDPOINT_URL_S3=endpoint, AWS_EC2_METADATA_DISABLED="true")
    try:
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="traces")
        client.put_object(Bucket="traces", Key=path.name, Body=path.read_bytes())
        yield f"s3://traces/{path.name}"
    finally:
        server.stop()


@contextmanager
def _phoenix(spans: list[Document]) -> Iterator[None]:
    """Answers at once, so the figure is the client's and toolsift's own time."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            address = urlsplit(self.path)
            query, answer = dict(parse_qsl(address.query)), Document(data={"id": "project"})
            if address.path.endswith("/spans"):
                found = [span for span in spans if query["start_time"] <= span["start_time"] < query["end_time"]]
                end = (start := int(query.get("cursor", 0))) + int(query["limit"])
                answer = {"data": found[start:end], "next_cursor": str(end) if end < len(found) else None}
            self.send_response(404 if address.path.endswith("_annotations") else 200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        os.environ.update(PHOENIX_ENDPOINT=url, PHOENIX_COLLECTOR_ENDPOINT=url)
        try:
            yield
        finally:
            server.shutdown()
