"""Masked records on their way into the durable tables."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

DefinitionRow = tuple[int, str, str | None, str | None, str | None, str | None, bool, bool, bool, bool, str | None]
MenuRow = tuple[int, list[int], bool]


class CatalogRow(NamedTuple):
    origin: str
    server: str | None
    agent: str | None
    taken_us: int | None
    menu_hash: int


class Observations(Struct):
    record_hash: Sequence[int] = ()
    body_hash: Sequence[int] = ()
    trace_key: Sequence[int] = ()
    steps: Sequence[int] = ()
    body: Sequence[bytes] = ()


class Links(Struct):
    link: Sequence[int] = ()
    trace_key: Sequence[int] = ()


class Texts(Struct):
    text_hash: Sequence[int] = ()
    text: Sequence[bytes | None] = ()  # UTF-8.
    respelt_hash: Sequence[int | None] = ()
    tokens: Sequence[int] = ()
    is_masked: Sequence[bool] = ()


class Batch(Struct):
    """What goes into the tables of store/durable.sql, which hold nothing unmasked. The large ones are in columns."""

    key_hash: int  # Texts fingerprinted for one store mean nothing in another.
    observations: Observations
    links: Links
    texts: Texts
    definitions: list[DefinitionRow]
    menus: list[MenuRow]
    catalogs: list[CatalogRow]
