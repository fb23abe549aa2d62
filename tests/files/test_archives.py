import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest
import zstandard

from readings import SAMPLE_FOLDER, as_lines, read
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.containers import limits
from traces import chat

FILES = {
    "logs/a.jsonl": as_lines(chat("a", ("find", {}, "x"))) + b'{"cut\n',
    "logs/b.jsonl.gz": gzip.compress(as_lines(chat("b", ("find", {}, "y")))),
    "../outside/calls.csv": (SAMPLE_FOLDER / "calls.csv").read_bytes(),
    "README.md": b"# Logs\n",
    "__MACOSX/logs/._a.jsonl": b"\0\5\x16\7",
}


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as folder:
        for name, data in files.items():
            folder.writestr(name, data)
    return archive.getvalue()


def tarred(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as folder:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(SAMPLE_FOLDER / "calls.jsonl")
        folder.addfile(link)
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            folder.addfile(member, io.BytesIO(data))
    return archive.getvalue()


@pytest.mark.parametrize(
    "pack",
    [zipped, tarred, lambda files: gzip.compress(tarred(files)), lambda files: zstandard.compress(tarred(files))],
    ids=["zip", "tar", "tar.gz", "tar.zst"],
)
def test_each_file_is_read_on_its_own(pack):
    reading = read(pack(FILES))
    assert [record.conversation_id for record in reading.records] == ["a", "b", *["sample-csv"] * 3]
    assert [(reject.member, reject.line) for reject in reading.rejects] == [("logs/a.jsonl", 2)]
    assert [end.format for end in reading.end.members.values()] == ["conversations", "conversations", "flat", None]


def test_an_archive_loads_as_a_folder_and_a_new_version_replaces_its_rejects(store):
    path = Path("logs.zip").absolute()
    path.write_bytes(zipped(FILES))
    report = store.ingest(path)
    assert (report.formats, list(report.skipped)) == ({"conversations": 2, "flat": 1}, [f"{path}/README.md"])
    assert store.rejects().rows() == [(f"{path}/logs/a.jsonl", 2, limits.CUT)]
    assert store.ingest(path).unchanged == 1
    path.write_bytes(zipped({"inner.tar": tarred({"c.jsonl": as_lines(chat("c", ("find", {}, "z")))})}))
    assert (store.ingest(path).loaded, store.rejects().rows()) == (1, [])
    assert sorted(store.sources()["path"]) == [str(path), f"{path}/inner.tar/c.jsonl"]
    path.write_bytes(zipped({"README.md": b"# Logs\n"}))
    with pytest.raises(ToolsiftError, match=r"logs\.zip: README\.md: line 1"):
        store.ingest(path)


@pytest.mark.parametrize("size", [2600, 3584, 3700], ids=["in a file", "between files", "in a header"])
def test_a_cut_tar_keeps_what_came_before_and_says_that_more_is_missing(size):
    reading = read(tarred({"a": as_lines(chat("a", "Hello")), "b": as_lines(chat("b", "x" * 1000)), "c": b"{}"})[:size])
    assert reading.records[0].conversation_id == "a"
    assert (reading.rejects[-1].line, "cut short" in reading.rejects[-1].cause) == (0, True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped(FILES)[:-30], "damaged or cut short"),
        (zipped({"[Content_Types].xml": b"<Types/>"}), "save its sheet as CSV"),
        (zipped({"a": zipped({"b": zipped({"c": zipped(FILES)})})}), limits.TOO_NESTED),
    ],
    ids=["cut", "workbook", "nested"],
)
def test_a_refusal_names_the_cause(data, cause):
    assert cause in read(data).end.refusal


def test_one_limit_holds_for_all_the_files(monkeypatch):
    monkeypatch.setattr("toolsift_ingest.read.containers.archives.FREE_EXPANDED_BYTES", 2**20)
    monkeypatch.setattr("toolsift_ingest.read.containers.archives.MAX_EXPANSION", 10)
    reading = read(zipped({str(number): gzip.compress(b"\n" * 2**19) for number in range(50)}))
    assert reading.end.refusal == limits.TOO_EXPANDED
