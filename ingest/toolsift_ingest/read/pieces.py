"""The units in which files are read, and what reading one reports beside its records."""

from msgspec import Struct

STDIN = "-"


class InMemory(Struct, frozen=True):
    """A file that never touches the disk, such as an upload. A later one with the same name is a new version of it."""

    name: str
    data: bytes


class Piece(Struct, frozen=True):
    """A byte range of a file that one process can read alone."""

    path: str
    start: int = 0
    end: int | None = None  # None reads to the end of the file.
    layout: str | None = None  # What `split_file` learnt from the file's first bytes, for `read_piece`.
    size: int = 0  # The bytes to read, or 0 where that is not known.
    revised_ns: int = 0  # The time now, if the file was read with other options before.
    written_ns: int | None = None  # When the file was last changed, or handed over.
    is_local_only: bool = False  # A pipe, or bytes in memory: the process that was given it has to read it.
    data: bytes | None = None


class Reject(Struct, frozen=True):
    """A record that could not be read."""

    # From 1 within the piece: a line, a frame or a Parquet row. 0 stands for an unknown number of records.
    line: int
    cause: str
    member: str | None = None  # Its file, within an archive.


class Progress(Struct, frozen=True):
    """How far reading has got. Sent between documents, so a batch may end here."""

    offset: int  # Bytes of the file on disk.


class PieceEnd(Struct, frozen=True):
    """The last thing that reading a piece yields."""

    format: str | None  # None where nothing was recognised.
    lines: int = 0  # Whole lines or frames before `resume_at`, or in the piece where that is None.
    resume_at: int | None = None  # Where to go on when the file has grown. None: read it again from the start.
    refusal: str | None = None  # Why nothing in it was readable. None for an empty file.
    members: "dict[str, PieceEnd]" = {}  # Of an archive.


class PieceReport(Struct):
    """What became of a piece."""

    piece: Piece
    end: PieceEnd
    rejects: list[Reject]  # The first ones.
    rejected: int
