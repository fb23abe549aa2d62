"""Marks the records of a file that numbers its conversations from 1, as other files may do too."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeVar

from toolsift_ingest.ids import number_in
from toolsift_ingest.records import Observation, Seen
from toolsift_ingest.stored import digest

MOST_HELD = 20_000  # Records of a file that counts down, until it is known whether it reaches 1.
Placed = TypeVar("Placed", bound=tuple[int, int, Any])  # A line, an offset, and what was read there.


class Numbering:
    def __init__(self) -> None:
        self.export: int | None = None  # Names the file by its first numbered record, so it survives a renaming.

    def mark(self, results: Iterator[Placed]) -> Iterator[Placed]:
        """`results` are from the start of a file. It counts if it begins at 0 or 1, or counts down to 1."""
        held: list[Placed] = []
        numbers: set[int] = set()
        for result in results:
            if not held and not _has_id(result[2]):
                yield result
                continue
            held.append(result)
            if len(held) > MOST_HELD:
                break
            if not _has_id(result[2]) or (number := number_in(result[2].conversation_id)) in numbers:
                continue
            if number is None or (numbers and number + 1 not in numbers):
                break
            if number <= 1:
                first: Observation = held[0][2]
                self.export = digest(first.key or f"{first.trace_id} {first.span_id}")
                break
            numbers.add(number)
        for result in chain(held, results):
            if self.export is not None and _has_id(result[2]) and number_in(result[2].conversation_id) is not None:
                result[2].export = self.export
            yield result


def _has_id(record: object) -> bool:
    return isinstance(record, Seen) and bool(record.conversation_id) and record.kind not in ("transcript", "score")
