"""Reads pieces of files into sealed batches, here or in worker processes.

Workers are plain subprocesses: `multiprocessing` would run the caller's script again, or fork DuckDB's threads.
"""

import gc
import queue
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

import msgspec
from msgspec import Struct

from toolsift_ingest.batch import Batch, Sealer
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.files import read_piece
from toolsift_ingest.masking import MaskingSettings
from toolsift_ingest.options import ReadOptions
from toolsift_ingest.pieces import Piece, PieceEnd, Progress, Reject
from toolsift_ingest.records import Record

BATCH_STEPS = 10_000
BATCH_BYTES = 16 * 2**20
REJECTS_KEPT = 1000  # For each piece. The rest are only counted.
RESULTS_AHEAD = 3


class Job(Struct, frozen=True):
    key: bytes
    masking: MaskingSettings
    options: ReadOptions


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
    is_last: bool = False


def read_pieces(job: Job, sealer: Sealer, pieces: Iterable[tuple[Piece, int]]) -> Iterator[Result]:
    """Each piece comes with its length on disk."""
    finished: list[PieceReport] = []
    bytes_read = 0

    def take(is_last: bool = False) -> Result:
        nonlocal finished, bytes_read
        steps, size = sealer.steps, sealer.size
        result = Result(sealer.take(), steps, size, bytes_read, finished, is_last)
        finished, bytes_read = [], 0
        return result

    for piece, length in pieces:
        sealer.origin, offset = piece.path, piece.start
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
    yield take(is_last=True)


def _events(piece: Piece, options: ReadOptions, sealer: Sealer) -> Iterator[Record | Reject | Progress | PieceEnd]:
    try:
        yield from read_piece(piece, options, sealer.add)
    except OSError as error:
        yield PieceEnd(None, refusal=unreadable(error))


def unreadable(error: OSError) -> str:
    return f"cannot be read ({error.strerror})"


Task = list[tuple[Piece, int]]


def in_workers(job: Job, tasks: list[Task], count: int) -> Iterator[Result]:
    """Results as they come. Workers stop when this ends, and by themselves if this process dies."""
    pending = iter(tasks)
    results: queue.Queue[Result | BaseException | None] = queue.Queue(RESULTS_AHEAD)
    command = [sys.executable, "-P", "-m", __name__]
    # In sessions of their own, so that Ctrl-C reaches only this process, which then stops them.
    workers = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        for _ in range(count)
    ]

    def serve(tasks_out: IO[bytes], results_in: IO[bytes]) -> None:
        try:
            _send(tasks_out, job)
            for task in pending:
                _send(tasks_out, task)
                while True:
                    result = msgspec.msgpack.decode(_receive(results_in), type=Result)
                    results.put(result)
                    if result.is_last:
                        break
            tasks_out.close()
            results.put(None)
        except BaseException as error:
            results.put(error)

    threads = [threading.Thread(target=serve, args=(each.stdin, each.stdout), daemon=True) for each in workers]
    try:
        for thread in threads:
            thread.start()
        running = count
        while running:
            result = results.get()
            if isinstance(result, BaseException):
                raise ToolsiftError(
                    "A reading process stopped, perhaps for want of memory. What was loaded is kept: run this again."
                ) from result
            if result is None:
                running -= 1
            else:
                yield result
    finally:
        for worker in workers:
            worker.kill()
        while any(thread.is_alive() for thread in threads):
            with suppress(queue.Empty):
                results.get(timeout=0.005)
        for worker in workers:
            with suppress(OSError), worker:
                pass


def _send(pipe: IO[bytes], message: object) -> None:
    data = msgspec.msgpack.encode(message)
    pipe.write(len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    if not (length := pipe.read(8)):
        raise EOFError
    return pipe.read(int.from_bytes(length))


def _work() -> None:
    gc.set_threshold(200_000, 50, 100)
    with suppress(EOFError, BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as results:  # noqa: PTH123
        job = msgspec.msgpack.decode(_receive(sys.stdin.buffer), type=Job)
        sealer = Sealer(job.key, job.masking)
        while True:
            for result in read_pieces(job, sealer, msgspec.msgpack.decode(_receive(sys.stdin.buffer), type=Task)):
                _send(results, result)


if __name__ == "__main__":
    _work()
