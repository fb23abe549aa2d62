"""One bad span is rejected alone, so that its batch still loads."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.records import Observation

_FAULTS = (
    BadRecord,
    msgspec.MsgspecError,
    TypeError,
    ValueError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)
RecordT = TypeVar("RecordT")


def _reject(fault: Exception) -> BadRecord:
    """Python's own messages can quote the value, so they are not kept. msgspec's name only types and a path."""
    if isinstance(fault, BadRecord):
        return fault
    if isinstance(fault, RecursionError):
        return BadRecord("a span is nested too deeply")
    if isinstance(fault, msgspec.ValidationError):
        return BadRecord(f"a span has a field of the wrong type: {fault}")
    return BadRecord(f"a span has a value of the wrong shape ({type(fault).__name__})")


def read_each(
    records: Iterable[RecordT], read: Callable[[RecordT], Observation | None]
) -> Iterator[Observation | BadRecord]:
    for record in records:
        try:
            if seen := read(record):
                yield seen
        except _FAULTS as fault:
            yield _reject(fault)
