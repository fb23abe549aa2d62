"""What a user can tell the readers that the files do not say."""

from msgspec import Struct

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.read.fields import SPELLINGS


class ReadOptions(Struct, frozen=True):
    agent: str | None = None  # For records and catalogs that name none.
    server: str | None = None  # For catalogs and MCP logs that name none.
    at_ns: int | None = None  # For records and catalogs that have no time.
    timezone: str = "UTC"  # Of times written without an offset.
    fields: dict[str, str] = {}  # `[fields]` in toolsift.toml: a flat JSONL field, and its dotted path in the file.

    def __post_init__(self) -> None:
        if unknown := sorted(self.fields.keys() - SPELLINGS.keys()):
            raise ToolsiftError(
                f"[fields] in toolsift.toml has no field called {unknown[0]!r}. Write toolsift's name on the left and "
                f'your own on the right, as in tool = "call.name". The fields are: {", ".join(SPELLINGS)}.'
            )
