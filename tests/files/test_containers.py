import gzip
import io
import json
import sys
from pathlib import Path

import pytest
import zstandard

from readings import SAMPLE_FOLDER, contents, read
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read import files
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.pieces import Piece, Progress
from traces import call_span, chat, otlp, write_lines

PROTOBUF = (SAMPLE_FOLDER / "otlp.pb").read_bytes()
OTLP_JSON = (SAMPLE_FOLDER / "otlp.jsonl").read_bytes().strip()


def line(number):
    return json.dumps(chat(f"c{number}", ("ping", {"n": number}, "pong"))).encode() + b"\n"


def frame(message):
    return len(message).to_bytes(4) + message


def names(reading):
    return [record.conversation_id for record in reading.records]


@pytest.mark.parametrize("message", [PROTOBUF, OTLP_JSON], ids=["protobuf", "json"])
@pytest.mark.parametrize("compress", [bytes, zstandard.compress], ids=["plain", "zstd"])
def test_the_collectors_frames(message, compress):
    whole = frame(b"") + frame(compress(message)) * 2
    reading = read(whole + frame(compress(message))[:40])
    assert contents(reading) == contents(read(message)) * 2
    assert [(reject.line, reject.cause) for reject in reading.rejects] == [(4, "the record is cut short")]
    assert (reading.end.lines, reading.end.resume_at) == (3, len(whole))


def test_a_bad_frame_costs_only_itself():
    reading = read(frame(PROTOBUF) + frame(b"\n\xff\xff") + frame(zstandard.compress(PROTOBUF)[:30]) + frame(PROTOBUF))
    assert (len(reading.records), [reject.line for reject in reading.rejects]) == (14, [2, 3])


def test_protobuf_requests_back_to_back_and_compressed():
    assert len(read(gzip.compress(PROTOBUF * 3)).records) == 21
    reading = read(PROTOBUF + PROTOBUF[:100])
    assert (len(reading.records), len(reading.rejects)) == (7, 1)


def test_half_a_line_is_rejected_and_a_grown_file_gives_only_what_is_new(store):
    path = Path("log.jsonl").absolute()
    path.write_bytes(line(1) + line(2)[:50] + b"\n" + line(3))
    report = store.ingest([path])
    assert (report.loaded, report.rejects) == (2, [(str(path), 2, "the record is cut short")])
    with path.open("ab") as log:
        log.write(line(4) + line(5)[:50])
    report = store.ingest([path])
    assert (report.loaded, report.repeated, report.rejects) == (1, 0, [(str(path), 5, "the record is cut short")])
    with path.open("ab") as log:
        log.write(line(5)[50:])
    report = store.ingest([path])
    assert (report.loaded, report.repeated, report.rejected) == (1, 0, 0)
    assert store.sql("select conversation_id from tool_calls order by 1").rows() == [("c1",), ("c3",), ("c4",), ("c5",)]


def test_a_lone_surrogate_in_one_span_loses_no_span(store):
    spans = [call_span(1, "a", {}, "half \ud83d"), call_span(2, "b", {}, "whole \U0001f600, spelt \\ud83d")]
    assert store.ingest([write_lines(otlp(*spans), otlp(*spans))]).rejected == 0
    results = store.sql("select result from tool_calls order by tool")["result"].to_list()
    assert results == ["half \ufffd", "whole \U0001f600, spelt \\ud83d"]


def test_nan_is_null():
    [call] = read(b'{"tool": "mean", "arguments": {"of": [NaN, -Infinity]}}').records
    assert call.items[0].content == {"of": [None, None]}


def test_a_fault_in_an_array_costs_one_element():
    text = json.dumps([json.loads(line(number)) for number in (1, 2, 3)], indent=2)
    reading = read(text.replace('"c2"', "c2").encode())
    assert (names(reading), len(reading.rejects)) == (["c1", "c3"], 1)
    reading = read(text.removesuffix("]").encode())
    assert (names(reading), [reject.cause for reject in reading.rejects]) == (
        ["c1", "c2", "c3"],
        ["the array is cut short"],
    )


@pytest.mark.parametrize("layout", [b"%b", b"[%b]", b'{\n"data": [%b]}'])
def test_records_run_over_chunks(monkeypatch, layout):
    monkeypatch.setattr("toolsift_ingest.read.containers.content.CHUNK_BYTES", 7)
    monkeypatch.setattr("toolsift_ingest.read.containers.content._HEAD_BYTES", 16)
    lines = [line(number) for number in range(20)]
    reading = read(layout % (b"" if layout == b"%b" else b",").join(lines))
    assert (names(reading), reading.rejects) == ([f"c{number}" for number in range(20)], [])


@pytest.mark.parametrize(("compress", "name"), [(gzip.compress, "gzip"), (zstandard.compress, "zstd")])
def test_cut_compressed_data_is_reported_after_what_it_holds(compress, name):
    reading = read(compress(line(1)) + compress(line(2))[:12])
    assert (names(reading), [reject.cause for reject in reading.rejects]) == (["c1"], [f"the {name} data is cut short"])
    assert read(compress(line(1))[:12]).end.refusal == f"the {name} data is cut short"


@pytest.mark.parametrize(
    "record", [line, lambda _: frame(PROTOBUF), lambda _: PROTOBUF], ids=["lines", "frames", "protobuf"]
)
def test_pieces_give_what_the_whole_file_gives(monkeypatch, record):
    whole = read(b"".join(map(record, range(40))))
    monkeypatch.setattr(files, "PIECE_BYTES", Path("input").stat().st_size // 5)
    assert len(files.split_file("input")) >= 5
    split = read("input")
    assert contents(split) == contents(whole)
    assert [record.position for record in split.records] == [record.position for record in whole.records]
    assert split.end.resume_at == whole.end.resume_at


@pytest.mark.parametrize(
    "data", [b'{"tool": "ping"}\n' * 99, gzip.compress(line(1) * 99, mtime=0), b"[\n" + line(1) * 99 + b"]"]
)
def test_what_cannot_be_read_in_parts_is_not_split_or_resumed(monkeypatch, data):
    monkeypatch.setattr(files, "PIECE_BYTES", 300)
    reading = read(data)
    assert (len(files.split_file("input")), len(reading.records), reading.end.resume_at) == (1, 99, None)


def test_standard_input_reports_progress(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(line(1) * 12_000)))
    events = list(files.read_piece(Piece("-"), ReadOptions()))
    assert sum(isinstance(event, Progress) for event in events) >= 2
    assert (events[-1].lines, events[-1].resume_at) == (12_000, None)


@pytest.mark.parametrize(
    "data", [b"", b"\n \r\n", b"[]", b"\xef\xbb\xbf", gzip.compress(b"", mtime=0), b'{"resourceSpans": []}']
)
def test_an_empty_file_is_fine(data):
    reading = read(data)
    assert (reading.records, reading.rejects, reading.end.refusal) == ([], [], None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"some hunter2\nping,1\n", "line 1: the text is not a JSON object"),
        (b'{"hunter2": 1}', r"no known format.*\[fields\]"),
        (b'{\n "a": 1,\n hunter2\n' + b" " * 20 + b"}", r"not valid.*line 3"),
        ('{"tool": "hunter2", "result": "é"}'.encode("latin-1"), "not UTF-8"),
        (b'{"tool": "hunter2", "time": "03/04/2026"}', "day/month or month/day"),
    ],
)
def test_a_refusal_names_the_cause_and_quotes_nothing(store, data, cause):
    Path("input").write_bytes(data)
    with pytest.raises(ToolsiftError, match=cause) as refusal:
        store.ingest(["input"])
    assert "hunter2" not in str(refusal.value)
