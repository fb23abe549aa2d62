"""Gathers batches for one commit. They are held as frames, which take less memory than Python's objects."""

from collections.abc import Iterable

import polars as pl

from toolsift_ingest.engine.batch import Batch, CatalogRow, DefinitionRow, MenuRow

_TYPES = {"steps": pl.Int32, "tokens": pl.Int32, "is_masked": pl.Boolean, "body": pl.Binary, "text": pl.Binary}


class Arrivals:
    def __init__(self, batches: Iterable[Batch] = ()) -> None:
        self.key_hashes: set[int] = set()
        self.definitions: dict[int, DefinitionRow] = {}
        self.menus: dict[int, MenuRow] = {}
        self.catalogs: set[CatalogRow] = set()
        self._frames: dict[str, list[pl.DataFrame]] = {"observations": [], "links": [], "texts": []}
        for batch in batches:
            self.add(batch)

    def add(self, batch: Batch) -> None:
        self.key_hashes.add(batch.key_hash)
        self.definitions.update((row[0], row) for row in batch.definitions)
        self.menus.update((row[0], row) for row in batch.menus)
        self.catalogs.update(batch.catalogs)
        for table, frames in self._frames.items():
            columns = getattr(batch, table)
            names = columns.__struct_fields__
            frames.append(
                pl.DataFrame([pl.Series(name, getattr(columns, name), _TYPES.get(name, pl.Int64)) for name in names])
            )

    def take(self, table: str) -> pl.DataFrame:
        """The rows for a table, which are then no longer held here."""
        return pl.concat(self._frames.pop(table))
