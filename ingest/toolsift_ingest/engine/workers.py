"""Reads pieces of files into sealed batches, here or in worker processes.

Workers are plain subprocesses: `multiprocessing` would run the caller's script again, or fork DuckDB's threads.
"""

import gc
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO

import msgspec
from msgspec import Struct

from toolsift_ingest.engine.batch import Batch, Sealer
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MaskingSettings
from toolsift_ingest.read.files import read_piece
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.pieces import Piece, PieceEnd, Progress, Reject
from toolsift_ingest.records import Record

BATCH_STEPS = 1000  # Small batches stay in the processor's cache.
BATCH_BYTES = 2 * 2**20
REJECTS_KEPT = 1000  # For each piece. The rest are only counted.
BYTES_AHEAD = 40 * 2**20  # Of results that wait while a commit runs.


class Job(Struct, frozen=True):
    key: bytes
    masking: MaskingSettings
    options: ReadOptions
    revised: dict[str, int]  # The files that were read with other options before, and the time now.


class PieceReport(Struct):
    piece: Piece
    end: PieceEnd
    rejects: list[Reject]
    rejected: int


class Result(Struct):
    """A batch, and the pieces whose last records are in it."""

    batch: Batch
    steps: int
    size: int
    bytes_read: int
    finished: list[PieceReport]


def read_pieces(job: Job, sealer: Sealer, pieces: Iterable[tuple[Piece, int]]) -> Iterator[Result]:
    """Each piece comes with its length on disk."""
    finished: list[PieceReport] = []
    bytes_read = 0

    def take() -> Result:
        nonlocal finished, bytes_read
        steps, size = sealer.steps, sealer.size
        result = Result(sealer.take(), steps, size, bytes_read, finished)
        finished, bytes_read = [], 0
        return result

    for piece, length in pieces:
        sealer.origin, sealer.revised_ns, offset = piece.path, job.revised.get(piece.path, 0), piece.start
        report = PieceReport(piece, PieceEnd(None), [], 0)
        for event in _events(piece, job.options, sealer):
            if type(event) is Progress:
                bytes_read, offset = bytes_read + event.offset - offset, event.offset
            elif type(event) is PieceEnd:
                report.end = event
            elif type(event) is Reject:
                report.rejected += 1
                if len(report.rejects) < REJECTS_KEPT:
                    report.rejects.append(event)
            if sealer.steps >= BATCH_STEPS or sealer.size >= BATCH_BYTES:
                yield take()
        bytes_read += max(0, piece.start + length - offset)
        finished.append(report)
    yield take()


def _events(piece: Piece, options: ReadOptions, sealer: Sealer) -> Iterator[Record | Reject | Progress | PieceEnd]:
    try:
        yield from read_piece(piece, options, sealer.add)
    except OSError as error:
        yield PieceEnd(None, refusal=unreadable(error))


def unreadable(error: OSError) -> str:
    return f"cannot be read ({error.strerror})"


Task = list[tuple[Piece, int]]


class _Inbox:
    """Encoded results on their way to the process that commits. Readers wait while it is full."""

    def __init__(self, readers: int) -> None:
        self._changed = threading.Condition()
        self._results: deque[bytes] = deque()
        self._size = 0
        self._readers = readers
        self._failure: BaseException | None = None

    def put(self, result: bytes) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._size < BYTES_AHEAD or self._failure)
            self._results.append(result)
            self._size += len(result)
            self._changed.notify_all()

    def leave(self, failure: BaseException | None = None) -> None:
        with self._changed:
            self._readers -= 1
            self._failure = self._failure or failure
            self._changed.notify_all()

    def __iter__(self) -> Iterator[Result]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._results or not self._readers or self._failure)
                if self._failure:
                    raise ToolsiftError(
                        "A reading process stopped, perhaps out of memory. What was loaded is kept: run this again."
                    ) from self._failure
                if not self._results:
                    return
                self._size -= len(self._results[0])
                result = msgspec.msgpack.decode(self._results.popleft(), type=Result)
                self._changed.notify_all()
            yield result


@contextmanager
def in_workers(job: Job, tasks: list[Task], count: int) -> Iterator[Iterable[Result]]:
    """Results as they come. Workers stop when this ends, and by themselves if this process dies."""
    pending, inbox = iter(tasks), _Inbox(count)
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    # In process groups of their own, so that Ctrl-C reaches only this process, which then stops them.
    workers = [
        subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=0, pipesize=2**20) for _ in range(count)
    ]

    def serve(tasks_out: IO[bytes], results_in: IO[bytes]) -> None:
        try:
            _send(tasks_out, job)
            for task in pending:
                _send(tasks_out, task)
                while result := _receive(results_in):
                    inbox.put(result)
            tasks_out.close()
            inbox.leave()
        except (OSError, EOFError) as error:
            inbox.leave(error)

    threads = [threading.Thread(target=serve, args=(each.stdin, each.stdout), daemon=True) for each in workers]
    try:
        for thread in threads:
            thread.start()
        yield inbox
    finally:
        inbox.leave(InterruptedError())
        for worker, thread in zip(workers, threads, strict=True):
            worker.kill()
            if thread.is_alive():
                thread.join()
            with suppress(OSError), worker:
                pass


def _send(pipe: IO[bytes], message: object) -> None:
    """None is sent as no bytes, and ends a task."""
    data = b"" if message is None else msgspec.msgpack.encode(message)
    pipe.write(len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    length = int.from_bytes(header := pipe.read(8))
    if len(data := pipe.read(length)) < length or len(header) < 8:
        raise EOFError
    return data


def _work() -> None:
    gc.disable()  # Reading makes many objects and few cycles, so it collects once a task.
    if hasattr(os, "nice"):
        os.nice(4)  # The process that commits is the slower side, and must never wait for a core.
    with suppress(EOFError, BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as results:
        job = msgspec.msgpack.decode(_receive(sys.stdin.buffer), type=Job)
        sealer = Sealer(job.key, job.masking)
        while True:
            for result in read_pieces(job, sealer, msgspec.msgpack.decode(_receive(sys.stdin.buffer), type=Task)):
                _send(results, result)
            _send(results, None)
            gc.collect(0)


if __name__ == "__main__":
    _work()
