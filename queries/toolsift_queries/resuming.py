"""Lets a re-analysis begin at a later stage, from what the earlier ones stored."""

import re
from functools import cache

from duckdb import DuckDBPyConnection

from toolsift_queries import runner

# Each table of store/batch.sql, the table that keeps its columns, and its order within a conversation.
MATCHED = {
    "batch_calls": ("calls", "call_index"),
    "batch_requests": ("requests", "request_index"),
    "batch_messages": ("message_steps", "step_index"),
    "batch_conversations": ("conversation_totals", "bundle"),
}
MATCHED_LOOKUPS = ("tool_directory", "menu_tools", "catalog_tools", "label_sets")
# The stages that can be skipped besides matching, in order, and the folders whose schema.sql they fill.
FOLDERS = {"spend": ("spend", "usage"), "collapse": ("collapse",)}


def skipped_before(first_stage: str) -> list[str]:
    stages = [*FOLDERS, "patterns"]
    return stages[: stages.index(first_stage)]


def kept_tables(first_stage: str) -> list[str]:
    """The tables that the stages before this one fill."""
    folders = [folder for stage in skipped_before(first_stage) for folder in FOLDERS[stage]]
    own = [name for folder in folders for name in _in_schema(folder, r"create table (\w+)")]
    return [*(table for table, _ in MATCHED.values()), *MATCHED_LOOKUPS, *own]


def restore(connection: DuckDBPyConnection, first_stage: str) -> None:
    """Turn the rows of `kept_tables` back into what the skipped stages would have left behind."""
    for batch, (table, order) in MATCHED.items():
        columns = ", ".join(f'"{name}"' for name in connection.table(batch).columns)
        connection.execute(f"insert into {batch} select {columns} from {table} order by conversation_id, {order}")
    if "spend" in skipped_before(first_stage):
        for noun in ("call", "request"):
            columns = ", ".join(_in_schema("spend", rf"alter table {noun}s add column (\w+)"))
            connection.execute(
                f"create temp table batch_{noun}_costs as select conversation_id, {noun}_index, {columns} from {noun}s"
            )
    runner.run(connection, "restore_batch")


@cache
def _in_schema(folder: str, pattern: str) -> list[str]:
    return re.findall(f"^{pattern}", runner.sql_text(f"{folder}/schema"), re.MULTILINE)
