"""Removing conversations for good."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from typing import TYPE_CHECKING

from toolsift.api.base import StoreBase
from toolsift_ingest.errors import ToolsiftError

if TYPE_CHECKING:
    import polars as pl


class ForgetApi(StoreBase):
    def forget(
        self,
        conversations: str | Iterable[str] = (),
        *,
        before: str | date | None = None,
        timezone: str | None = None,
        dry_run: bool = False,
    ) -> pl.DataFrame:
        """Remove conversations, by id or all that began before a date, from the tables and from the file's bytes.

        No later load brings them back. Returns one row for each, as in the `conversations` table.
        """
        from toolsift_ingest.live.receiver.drain import drain
        from toolsift_ingest.store.forget import forget

        names = [conversations] if isinstance(conversations, str) else list(conversations)
        if bool(names) == bool(before):
            raise ToolsiftError("Name the conversations to forget, or give --before DATE, but not both.")
        drain(self.file)  # What a receiver acknowledged is part of the store.
        going = self._frame("forgettable", {"since": before, "timezone": timezone}, names=names or None)
        if unknown := set(names).difference(going["conversation_id"]):
            raise ToolsiftError(f"No conversation has the id {min(unknown)!r}. Nothing was removed.")
        if not dry_run and not going.is_empty():
            forget(self.file, going["conversation_id"].to_list(), bars_ids=bool(names))
        return going
