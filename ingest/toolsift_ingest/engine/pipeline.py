"""Keeps the workers analysing partitions, and combines their rows as they come."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import polars as pl

from toolsift_ingest.engine import group
from toolsift_ingest.engine.analyse import Partition, analyse
from toolsift_ingest.engine.combine import combine
from toolsift_ingest.engine.executors import Pool, Task
from toolsift_ingest.store import derived
from toolsift_ingest.store.derived import ASIDE, LIVE
from toolsift_ingest.store.file import StoreFile
from toolsift_ingest.store.scratch import Ref, discard, fetch

OnProgress = Callable[[int, int], None]


class Superseded(Exception):
    """The tables that a pipeline was filling have been dropped or replaced."""


class _Running(NamedTuple):
    traces: pl.DataFrame
    task: Task[dict[str, Ref]]
    used: list[Ref]  # Files to discard afterwards.


class Pipeline:
    def __init__(self, store: StoreFile, pool: Pool, prefix: str = LIVE) -> None:
        self._store, self._pool, self._prefix = store, pool, prefix
        self._running: deque[_Running] = deque()

    def submit(self, partitions: list[Partition], used: list[Ref]) -> None:
        """Returns once there is room for more. `used` are discarded when all of these are combined."""
        for partition in partitions:
            task = self._pool.submit(partial(analyse, partition, self._store.analyser, self._pool.scratch))
            self._running.append(_Running(partition.traces, task, used if partition is partitions[-1] else []))
        if not partitions:
            discard(used)
        while len(self._running) > (0 if self._pool.is_in_process else self._pool.size):
            self._combine_next()

    def combine_finished(self) -> None:
        """Call it inside another transaction, to spare these their own."""
        while self._running and (future := self._running[0].task.future).done() and not future.exception():
            self._combine(self._running.popleft())

    def finish(self) -> None:
        while self._running:
            self._combine_next()

    def analyse_stored(self, condition: str = "true", on_progress: OnProgress | None = None) -> None:
        """Analyse the bundles whose rows of `unanalysed` meet a condition."""
        with self._store.reading() as connection:
            self._check(derived.read_status(connection, self._store.analyser))
            slices = group.plan(connection, f"from {self._prefix}unanalysed where {condition}", self._pool.size)
        for index, planned in enumerate(slices):
            if on_progress:
                on_progress(index - len(self._running), len(slices))
            with self._store.reading() as connection:
                self._check(derived.read_status(connection, self._store.analyser))
                partition = group.from_store(
                    connection, self._store.analyser, self._prefix, planned, self._pool.scratch
                )
            self.submit([partition], partition.observations + partition.texts)
        self.finish()

    def _combine_next(self) -> None:
        self._running[0].task.result()  # Wait for it before taking the store.
        self._combine(self._running.popleft())

    def _combine(self, running: _Running) -> None:
        refs, analyser = running.task.result(), self._store.analyser
        rows = {name: fetch([ref]) for name, ref in refs.items()}
        with self._store.writing() as connection:
            self._check(status := derived.read_status(connection, analyser))
            combine(connection, analyser, self._prefix, running.traces, rows)
            if self._prefix == LIVE:
                analyser.finish(connection)
                if status.outdated:  # They now hold rows of two versions.
                    derived.mark_outdated(connection, status, status.outdated)
        discard([*refs.values(), *running.used])

    def _check(self, status: derived.Status) -> None:
        is_mine = status.aside and not status.wanted.changed_since(status.aside)
        if not (is_mine if self._prefix == ASIDE else status.is_usable):
            raise Superseded
