"""The files in a zip or tar archive. Nothing is unpacked to disk, so a member's name is only a label."""

import copy
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.content import ChunkStream, Content, Layout
from toolsift_ingest.read.containers.limits import (
    FREE_EXPANDED_BYTES,
    MAX_ARCHIVE_DEPTH,
    MAX_EXPANSION,
    TOO_EXPANDED,
    TOO_NESTED,
)
from toolsift_ingest.read.locations import is_clutter

_ZSTANDARD = 93  # A zip's compression method, which `zipfile` knows only from Python 3.14.
_ENCRYPTED = 0x1
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, _ZSTANDARD)
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError, NotImplementedError)
_DAMAGED = "the archive is damaged or cut short; nothing after this point was read"
_INSPECT_HEADERS = ("header.json", "_journal/start.json")  # A run that has not finished has only the second.


class Archive:
    """Iterates over each file's name and content. A fault ends them, and is kept in `fault`."""

    def __init__(self, content: Content, size: int) -> None:
        self.fault: BadRecord | None = None
        self._content = content
        self._size = size
        self._expanded_bytes = 0

    def __iter__(self) -> Iterator[tuple[str, Content]]:
        try:
            for name, content in self._files(self._content, 1):
                yield name, content
                if self.fault:
                    return
        except BadRecord as fault:
            self.fault = self._content.fault or fault
        except _DAMAGE:
            self.fault = self._content.fault or BadRecord(_DAMAGED)

    def _files(self, archive: Content, depth: int) -> Iterator[tuple[str, Content]]:
        if depth > MAX_ARCHIVE_DEPTH:
            raise BadRecord(TOO_NESTED)
        for name, stream in _zip_files(archive) if archive.layout is Layout.ZIP else _tar_files(archive):
            name = name.replace("\\", "/").removeprefix("./").encode(errors="replace").decode()
            if is_clutter(name):
                continue
            content = Content(stream)
            content.watch(self._within_limit)
            if content.layout in (Layout.ZIP, Layout.TAR):
                yield from ((f"{name}/{inner}".rstrip("/"), each) for inner, each in self._files(content, depth + 1))
            else:
                yield name, content
        if archive.fault:
            raise archive.fault

    def _within_limit(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        """One limit for all the files, however many layers of compression each has."""
        try:
            for chunk in chunks:
                self._expanded_bytes += len(chunk)
                size = self._size or self._content.disk_bytes
                if self._expanded_bytes > max(FREE_EXPANDED_BYTES, size * MAX_EXPANSION):
                    self.fault = BadRecord(TOO_EXPANDED)
                    raise self.fault
                yield chunk
        except _DAMAGE:
            self.fault = BadRecord(_DAMAGED)
            raise self.fault from None


def _tar_files(content: Content) -> Iterator[tuple[str, BinaryIO]]:
    stream = ChunkStream(content.chunks)
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile():
                yield member.name, cast("BinaryIO", archive.extractfile(member))
        # `tarfile` takes a cut between two files, or in a header, for the end. A whole archive ends in empty blocks.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise BadRecord(_DAMAGED)


def _zip_files(content: Content) -> Iterator[tuple[str, BinaryIO]]:
    with zipfile.ZipFile(content.seekable()) as archive:
        members = {member.filename: member for member in archive.infolist() if not member.is_dir()}
        if "[Content_Types].xml" in members:
            raise BadRecord("it is a workbook or another Office file; save its sheet as CSV UTF-8")
        if any(member.flag_bits & _ENCRYPTED or member.compress_type not in _METHODS for member in members.values()):
            raise BadRecord("the zip archive is encrypted, or compressed in a rare way; unpack it and load the folder")
        header = next((name for name in _INSPECT_HEADERS if name in members), None)
        samples = [name for name in members if name.startswith("samples/")]
        if header and (samples or _INSPECT_HEADERS[1] in members):
            if any(name.endswith("/skeleton.json") for name in samples):
                raise BadRecord("it is an Inspect log with chunked samples; convert it with `inspect log convert`")
            # An Inspect log is one file: its samples need the header, which names their task.
            yield "", ChunkStream(_joined(archive, [members[name] for name in (header, *samples)]))
            return
        for name, member in members.items():
            with _open_member(archive, member) as stream:
                yield name, stream


def _joined(archive: zipfile.ZipFile, members: list[zipfile.ZipInfo]) -> Iterator[bytes]:
    for member in members:
        with _open_member(archive, member) as stream:
            content = Content(stream)
            yield from content.chunks
            if content.fault:
                raise zipfile.BadZipFile
        yield b"\n"


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
    if member.compress_type == _ZSTANDARD:  # Handed on as it is, and expanded as any zstd file is.
        member = copy.copy(member)
        member.compress_type, member.file_size = zipfile.ZIP_STORED, member.compress_size
        del member.CRC
    return cast("io.BufferedReader", archive.open(member))
