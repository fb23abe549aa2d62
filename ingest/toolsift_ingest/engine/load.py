"""Loads files into a store. Each commit holds whole batches with their findings, so a load can stop anywhere."""

import os
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import closing

import msgspec
from msgspec import field

from toolsift_ingest.engine.batch import Sealer
from toolsift_ingest.engine.workers import Job, PieceReport, Result, Task, in_workers, read_pieces, unreadable
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MaskingSettings
from toolsift_ingest.read import sources
from toolsift_ingest.read.files import split_file
from toolsift_ingest.read.options import ReadOptions
from toolsift_ingest.read.pieces import Piece
from toolsift_ingest.read.sources import Reading
from toolsift_ingest.store.admit import Counts, admit
from toolsift_ingest.store.arrivals import Arrivals
from toolsift_ingest.store.file import StoreFile
from toolsift_ingest.store.memory import collector_paused
from toolsift_ingest.stored import digest
from toolsift_ingest.tokens.count import encoding
from toolsift_ingest.wording import counted

COMMIT_STEPS = 60_000  # A commit has a fixed cost of over half a second, and holds its rows in memory.
FIRST_COMMIT_SHARE = 0.5  # Committing is the slower side, so it starts early.
COMMIT_BYTES = 48 * 2**20
TASK_BYTES = 16 * 2**20
TASK_FILES = 1000
WORKERS_FROM_BYTES = 24 * 2**20  # Below this, starting processes costs more than it saves.
MOST_WORKERS = 2  # The process that commits cannot keep up with more.
REJECTS_REPORTED = 100


class LoadReport(Counts):
    """What a load did."""

    rejected: int = 0
    rejects: list[tuple[str, int, str]] = field(default_factory=list)  # The first few: file, line and cause.
    formats: dict[str, int] = field(default_factory=dict)  # Files read, by format.
    unchanged: int = 0  # Files that were loaded before.
    empty: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # Files with no readable record, and why.

    def sentence(self) -> str:
        formats = ", ".join(f"{count:,} {name}" for name, count in self.formats.items())
        files = f"Read {counted(sum(self.formats.values()), 'file')}{f' ({formats})' if formats else ''}"
        files += f", {self.unchanged:,} unchanged" if self.unchanged else ""
        records = f"{counted(self.loaded, 'record')} loaded, {self.repeated:,} repeated, {self.rejected:,} rejected"
        records += f", {self.forgotten:,} forgotten earlier" if self.forgotten else ""
        records += f", {counted(self.catalogs, 'catalog')} added" if self.catalogs else ""
        return f"{files}: {records}."


class NothingReadable(ToolsiftError):
    """A named file, or a whole folder, held no readable record. Any other files were loaded."""

    def __init__(self, message: str, report: LoadReport) -> None:
        super().__init__(message)
        self.report = report


def commit(store: StoreFile, arrivals: Arrivals) -> Counts:
    """Store, reconcile and analyse batches in one transaction. Doing it twice changes nothing."""
    with store.writing() as connection:
        return admit(store, connection, arrivals)


class Load:
    def __init__(self, store: StoreFile, masking: MaskingSettings, options: ReadOptions) -> None:
        self._store = store
        self._job = Job(store.key, masking, options, {})
        self._sealer = Sealer(store.key, masking)
        self._readings: dict[str, Reading] = {}
        self._report = LoadReport()

    def run(
        self, paths: Iterable[str | os.PathLike[str]], on_progress: Callable[[int, int], None] | None = None
    ) -> LoadReport:
        """`on_progress` gets the bytes read and the bytes in all."""
        pieces = self._plan(paths)
        total, done = sum(length for _, length in pieces), 0
        arrivals, finished = Arrivals(), list[PieceReport]()
        steps = size = 0
        has_workers = _has_workers(pieces, total)
        share = FIRST_COMMIT_SHARE if has_workers else 1.0
        with collector_paused(), closing(self._read(pieces, has_workers)) as results:
            for result in results:
                arrivals.add(result.batch)
                finished += result.finished
                done, steps, size = done + result.bytes_read, steps + result.steps, size + result.size
                if on_progress:
                    on_progress(min(done, total), total)
                if steps >= COMMIT_STEPS * share or size >= COMMIT_BYTES * share:
                    self._commit(arrivals, finished)
                    arrivals, finished, steps, size, share = Arrivals(), [], 0, 0, 1.0
                    if has_workers:
                        encoding.cache_clear()  # It takes 80 MB, and this process needs it only for new definitions.
        if arrivals.key_hashes:
            self._commit(arrivals, finished)
        self._refuse_if_unreadable()
        return self._report

    def _plan(self, paths: Iterable[str | os.PathLike[str]]) -> Task:
        found = list(sources.find_files(paths, self._store.path))
        with self._store.reading() as connection:
            known = sources.read_sources(connection)
        options_hash = digest(msgspec.json.encode(self._job.options, order="sorted"))
        pieces: Task = []
        for path, is_named, why_not in {
            entry[0]: entry for entry in sorted(found, key=lambda entry: entry[1])
        }.values():
            try:
                path.encode()
                reading = None if why_not else sources.begin(path, is_named, known.get(path), options_hash)
                parts = (
                    []
                    if not reading
                    else [Piece(path)]
                    if reading.source.size is None
                    else split_file(path, reading.start)
                )
            except UnicodeEncodeError:
                path, reading, why_not = ascii(path), None, "its name is not UTF-8: rename it"
            except OSError as error:
                reading, why_not = None, unreadable(error)
            if why_not:
                self._report.skipped[path] = why_not
                self._readings[path] = Reading(sources.Source(path, refusal=why_not), is_named)
            elif reading:
                if path in known and known[path].options_hash not in (options_hash, None):
                    self._job.revised[path] = time.time_ns()
                reading.pieces, self._readings[path] = len(parts), reading
                pieces += [(part, (part.end or reading.source.size or 0) - part.start) for part in parts]
            else:
                self._report.unchanged += 1
        return pieces

    def _read(self, pieces: Task, has_workers: bool) -> Generator[Result, None, None]:
        is_stream = {path: reading.source.size is None for path, reading in self._readings.items()}
        if has_workers:
            tasks = _tasks([entry for entry in pieces if not is_stream[entry[0].path]])
            with in_workers(self._job, tasks, min(MOST_WORKERS, len(tasks))) as results:
                self._store.analyser.warm_up()
                yield from results
            pieces = [entry for entry in pieces if is_stream[entry[0].path]]
        if pieces:
            yield from read_pieces(self._job, self._sealer, pieces)

    def _commit(self, arrivals: Arrivals, pieces: list[PieceReport]) -> None:
        report, finished = self._report, []
        for piece in pieces:
            reading = self._readings[piece.piece.path]
            reading.reports.append(piece)
            if len(reading.reports) == reading.pieces:
                finished.append(reading)
        rejects = [reject for reading in finished for reject in sources.finish(reading)]
        with self._store.writing() as connection:
            counts = admit(self._store, connection, arrivals)
            if finished:
                sources.save(connection, finished, rejects)
        for name in Counts.__struct_fields__:
            setattr(report, name, getattr(report, name) + getattr(counts, name))
        report.rejects += rejects[: REJECTS_REPORTED - len(report.rejects)]
        formats = Counter(report.formats)
        for reading in finished:
            source = reading.source
            if source.refusal:
                report.skipped[source.path] = source.refusal
                continue
            report.rejected += sum(piece.rejected for piece in reading.reports)
            if source.format:
                formats[source.format] += 1
            else:
                report.empty.append(source.path)
            del self._readings[source.path]
        report.formats = dict(sorted(formats.items()))

    def _refuse_if_unreadable(self) -> None:
        report = self._report
        refused = [path for path in report.skipped if self._readings[path].is_named]
        if not refused and not (report.formats or report.unchanged or report.empty):
            refused = list(report.skipped)
        if refused:
            causes = "".join(f"{path}: {report.skipped[path].rstrip('.')}.\n" for path in refused[:10])
            raise NothingReadable(f"{causes}docs/sources.md lists the formats that toolsift reads.", report)


def _has_workers(pieces: Task, total: int) -> bool:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return cores > 1 and (total >= WORKERS_FROM_BYTES or len(pieces) > TASK_FILES)


def _tasks(pieces: Task) -> list[Task]:
    """Small files go together, so that they share a batch."""
    tasks: list[Task] = [[]]
    size = 0
    for piece, length in pieces:
        if size >= TASK_BYTES or len(tasks[-1]) >= TASK_FILES:
            tasks.append([])
            size = 0
        tasks[-1].append((piece, length))
        size += length
    return tasks
