"""Every sample tells one story, so every format must give the same rows, however the file was saved."""

import gzip
import json
from pathlib import Path

import pytest
import zstandard

from readings import JSON_SAMPLES, SAMPLES, contents, read
from toolsift_ingest.read.formats import READERS

WITHOUT_USAGE = {
    "calls.jsonl": (0, None),
    "calls.csv": (0, None),
    "mcp.jsonl": (0, None),
    "conversations.jsonl": (4, None),
}


@pytest.mark.parametrize(
    "sample",
    [path for path in SAMPLES if path.stem not in ("catalog", "outcomes", "scores")],
    ids=lambda path: path.name,
)
def test_sample_gives_the_story(store, sample):
    assert store.ingest([sample]).rejected == 0
    assert store.sql("select tool, arguments, result from tool_calls order by call_index").map_rows(
        lambda row: (row[0], row[1], row[2].replace(" ", ""))
    ).rows() == [
        ("get_order", '{"order_id":"A-1042"}', "Invalidargument:order_idmustbeaninteger"),
        ("get_order", '{"order_id":1042}', '{"order_id":1042,"status":"open"}'),
        ("cancel_order", '{"order_id":1042}', '{"order_id":1042,"status":"cancelled"}'),
    ]
    usage = store.sql("select count(*), sum(input_tokens) from llm_requests").row(0)
    assert usage == WITHOUT_USAGE.get(sample.name, (4, 1160))


def test_every_format_has_a_sample():
    assert {read(sample).end.format for sample in SAMPLES} | {"AgentCore content"} == {
        reader.name for reader in READERS
    }


def values(text):
    decoder, text = json.JSONDecoder(), text.strip()
    while text:
        value, end = decoder.raw_decode(text)
        yield value
        text = text[end:].strip()


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a bom": lambda text: text.encode("utf-16-be"),
    "blank lines": lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
    "no last line end": lambda text: text.strip().encode(),
    "lines": lambda text: "\n".join(map(json.dumps, values(text))).encode(),
    "back to back": lambda text: "".join(map(json.dumps, values(text))).encode(),
    "indented": lambda text: "\n".join(json.dumps(value, indent=1, sort_keys=True) for value in values(text)).encode(),
    "array": lambda text: json.dumps(list(values(text)), indent=2).encode(),
    "array on a line": lambda text: json.dumps(list(values(text))).encode(),
    "gzip members": lambda text: gzip.compress(text[:99].encode()) + gzip.compress(text[99:].encode()) + b"\0" * 9,
    "zstd frames": lambda text: zstandard.compress(text[:99].encode()) + zstandard.compress(text[99:].encode()),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_saving_changes_no_record_or_key(saving):
    for sample in JSON_SAMPLES:
        Path("saved").write_bytes(SAVINGS[saving](sample.read_text()))
        saved = read("saved")
        assert (contents(saved), saved.rejects) == (contents(read(sample)), []), sample.name


def test_a_bad_first_line_does_not_hide_the_format():
    for sample in JSON_SAMPLES:
        for bad in ('{"a": ', "[INFO] starting", '{"unknown": 1}'):
            Path("saved").write_text(
                f"{bad}\n{sample.read_text()}" if sample.suffix == ".jsonl" else f"log\n{sample.read_text()}"
            )
            saved = read("saved")
            assert contents(saved) == contents(read(sample)), sample.name
            assert [reject.line for reject in saved.rejects] == [1]
