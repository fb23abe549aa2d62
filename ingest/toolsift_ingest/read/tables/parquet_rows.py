"""The rows of a Parquet file, as the JSON objects that they would be on lines."""

import math
import os
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from typing import Any

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.containers.content import Content, Part
from toolsift_ingest.read.containers.limits import MAX_RECORD_BYTES, TOO_LARGE

_ROWS_AT_ONCE = 256
_BUFFER_BYTES = 2**20  # Without one, a row group is held whole.


class ParquetRows:
    def __init__(self, content: Content) -> None:
        self._content = content
        self.count = 0

    def __iter__(self) -> Iterator[Part]:
        # pyarrow reads any file object a few rows at a time, be it on disk, in an archive or in an object store.
        from pyarrow import ArrowException, parquet

        offset = 0
        try:
            stream = self._content.seekable()
            size = stream.seek(0, os.SEEK_END)
            file = parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
            for batch in file.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                if batch.nbytes > MAX_RECORD_BYTES * 4:
                    raise BadRecord(TOO_LARGE)
                for values in zip(*map(_column_values, batch.columns), strict=True):
                    self.count += 1
                    yield Part(self.count, offset, dict(zip(batch.schema.names, values, strict=True)))
                offset += batch.nbytes
                if self._content.is_plain:
                    self._content.disk_bytes = size * self.count // max(file.metadata.num_rows, 1)
        except BadRecord as fault:
            self._content.fault = self._content.fault or fault
        except (ArrowException, OSError, ValueError, OverflowError):
            self._content.fault = BadRecord("the Parquet file is damaged or cut short")


def _column_values(column: Any) -> list[Any]:
    from pyarrow import types

    if types.is_timestamp(column.type):
        column = column.cast("string")  # Keeps nanoseconds, which Python's own times lose.
    values: list[Any] = column.to_pylist(maps_as_pydicts="lossy")
    is_plain = types.is_string(column.type) or types.is_large_string(column.type) or types.is_integer(column.type)
    return values if is_plain else list(map(_as_json, values))


def _as_json(value: Any) -> Any:
    match value:
        case None | str() | int():
            return value
        case dict():  # A struct has every field that any row has, so one that is null was not there.
            return {str(_as_json(key)): _as_json(entry) for key, entry in value.items() if entry is not None}
        case list():
            return list(map(_as_json, value))
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case bytes():  # ClickHouse and Hive write text as bytes.
            return value.decode(errors="replace")
        case date() | time():
            return value.isoformat()
    return str(value)
