"""Sources: what they recorded, and what could not be read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from toolsift.api.base import StoreBase
from toolsift_queries.doctor.report import diagnose
from toolsift_queries.window import Filters

if TYPE_CHECKING:
    import polars as pl


class DoctorApi(StoreBase):
    def doctor(self, **filters: Unpack[Filters]) -> pl.DataFrame:
        """One row per source (a tracing library or log format) and fact that analyses need.

        Columns: source, fact, status (`ok`, `partial`, `missing`), recorded, total, unit (what those two count),
        recorded_share, rules_out and fix. The last two are NULL where the status is `ok`.
        """
        with self._reading(**filters) as connection:
            return diagnose(connection)

    def rejects(self) -> pl.DataFrame:
        """One row per record that could not be read. Columns: path, line (NULL where it has none), cause."""
        return self._frame("doctor/rejects", {})

    def sources(self) -> pl.DataFrame:
        """One row per file or stream that was read, those with a problem first.

        Columns: path, format, size_bytes, rejected (records), refusal (why nothing was readable), loaded_at.
        """
        return self._frame("doctor/sources", {})
