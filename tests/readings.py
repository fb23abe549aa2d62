"""Reads a file without a store, for the tests of containers and limits."""

import json
from pathlib import Path
from types import SimpleNamespace

import msgspec

from toolsift_ingest.read.files import read_piece, split_file
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.pieces import PieceEnd, Reject
from toolsift_ingest.records import Catalog, Seen

SAMPLE_FOLDER = Path(__file__).parents[1] / "sample_traces"
SAMPLES = sorted(path for path in SAMPLE_FOLDER.iterdir() if path.suffix in (".json", ".jsonl", ".pb", ".txt", ".csv"))
JSON_SAMPLES = [path for path in SAMPLES if path.suffix not in (".pb", ".csv")]


def read(source, start=0, **options):
    """The records, rejects and last `PieceEnd` of a file, or of bytes."""
    if isinstance(source, bytes):
        Path("input").write_bytes(source)
        source = "input"
    events = [event for piece in split_file(str(source), start) for event in read_piece(piece, ReadOptions(**options))]
    assert isinstance(events[-1], PieceEnd)
    return SimpleNamespace(
        records=[event for event in events if isinstance(event, Seen | Catalog)],
        rejects=[event for event in events if isinstance(event, Reject)],
        end=events[-1],
    )


def contents(reading):
    """The records as plain values, without their places in the file."""
    records = [
        each if isinstance(each, Catalog) else msgspec.structs.replace(each, position=0) for each in reading.records
    ]
    return msgspec.to_builtins(records)


def documents(name):
    """The JSON objects of a sample, to be rearranged."""
    return [json.loads(line) for line in (SAMPLE_FOLDER / name).read_text(encoding="utf-8").splitlines()]


def as_lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values).encode()


def story(store):
    """The calls and the requests' totals. Each sample gives `STORY`."""
    calls = store.sql("select tool, arguments, outcome from tool_calls order by conversation_id, call_index").rows()
    totals = "select count(*), sum(input_tokens), sum(output_tokens), count(distinct conversation_id) from llm_requests"
    return calls, store.sql(totals).row(0)


STORY = (
    [
        ("get_order", '{"order_id":"A-1042"}', "error"),
        ("get_order", '{"order_id":1042}', "ok"),
        ("cancel_order", '{"order_id":1042}', "ok"),
    ],
    (4, 1160, 80, 1),
)
