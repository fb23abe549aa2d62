"""Reads a file without a store, for the tests of containers and limits."""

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
