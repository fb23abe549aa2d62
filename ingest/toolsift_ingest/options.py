"""What a user can tell the readers that the files do not say."""

from msgspec import Struct


class ReadOptions(Struct, frozen=True):
    agent: str | None = None  # For records and catalogs that name none.
    server: str | None = None  # For catalogs that name none.
    at_ns: int | None = None  # For records and catalogs that have no time.
    timezone: str = "UTC"  # Of times written without an offset.
    fields: dict[str, str] = {}  # `[fields]` in toolsift.toml: a flat JSONL field, and its dotted path in the file.
