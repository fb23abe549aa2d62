"""Gathers batches for one commit. They are held as frames or files, which take less memory than Python's objects."""

from collections.abc import Iterable

import polars as pl

from toolsift_ingest.store.batches import Batch, CatalogRow, DefinitionRow, MenuRow
from toolsift_ingest.store.scratch import Ref, Scratch, fetch

_TYPES = {"steps": pl.Int32, "tokens": pl.Int32, "is_masked": pl.Boolean, "body": pl.Binary, "text": pl.Binary}


class Arrivals:
    def __init__(self, batches: Iterable[Batch] = ()) -> None:
        self.steps = 0  # Observations, those inside transcripts included.
        self.size = 0  # Bytes of their bodies and texts.
        self.key_hashes: set[int] = set()
        self.definitions: dict[int, DefinitionRow] = {}
        self.menus: dict[int, MenuRow] = {}
        self.catalogs: set[CatalogRow] = set()
        self.parts: dict[str, list[Ref]] = {"observations": [], "links": [], "texts": []}
        for batch in batches:
            self.add(batch)

    def add(self, batch: Batch) -> None:
        self.steps += sum(batch.observations.steps)
        self.size += sum(map(len, batch.observations.body)) + sum(map(len, filter(None, batch.texts.text)))
        self.key_hashes.add(batch.key_hash)
        self._add_definitions(batch.definitions)
        self.menus.update((row[0], row) for row in batch.menus)
        self.catalogs.update(batch.catalogs)
        for table, parts in self.parts.items():
            columns = getattr(batch, table)
            series = (pl.Series(n, getattr(columns, n), _TYPES.get(n, pl.Int64)) for n in columns.__struct_fields__)
            parts.append(pl.DataFrame([each.cast(pl.String) if each.name == "text" else each for each in series]))

    def extend(self, other: "Arrivals") -> None:
        self.steps += other.steps
        self.size += other.size
        self.key_hashes |= other.key_hashes
        self._add_definitions(other.definitions.values())
        self.menus |= other.menus
        self.catalogs |= other.catalogs
        for table, parts in self.parts.items():
            parts += other.parts[table]

    def _add_definitions(self, rows: Iterable[DefinitionRow]) -> None:
        """One with no extras leaves those of an earlier one in place."""
        self.definitions.update({row[0]: row for row in rows if row[-1] or row[0] not in self.definitions})

    def frame(self, table: str) -> pl.DataFrame:
        return fetch(self.parts[table])

    def move_to(self, scratch: Scratch) -> None:
        self.parts = {table: [scratch.put(self.frame(table))] for table in self.parts}

    def refs(self) -> list[Ref]:
        return [ref for parts in self.parts.values() for ref in parts]
