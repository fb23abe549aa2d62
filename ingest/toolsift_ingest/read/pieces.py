"""The units in which files are read, and what reading one reports beside its records."""

from msgspec import Struct


class Piece(Struct, frozen=True):
    """A byte range of a file that one process can read alone."""

    path: str
    start: int = 0
    end: int | None = None  # None reads to the end of the file.
    layout: str | None = None  # What `split_file` learnt from the file's first bytes, for `read_piece`.


class Reject(Struct, frozen=True):
    """A record that could not be read."""

    line: int  # From 1 within the piece; the frame's number in a length-prefixed file.
    cause: str


class Progress(Struct, frozen=True):
    """How far reading has got. Sent between documents, so a batch may end here."""

    offset: int  # Bytes of the file on disk.


class PieceEnd(Struct, frozen=True):
    """The last thing that reading a piece yields."""

    format: str | None  # None where nothing was recognised.
    lines: int = 0  # Whole lines or frames before `resume_at`, or in the piece where that is None.
    resume_at: int | None = None  # Where to go on when the file has grown. None: read it again from the start.
    refusal: str | None = None  # Why nothing in it was readable. None for an empty file.
