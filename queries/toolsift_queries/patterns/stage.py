from pathlib import Path

from duckdb import DuckDBPyConnection

from toolsift_queries.patterns.settings import PatternSettings


def user_rules(settings: PatternSettings, folder: Path) -> dict[str, str]:
    """The user's own rules, as name and SQL. `folder` holds toolsift.toml."""
    return {}


def classify(connection: DuckDBPyConnection, settings: PatternSettings) -> None:
    """Make temp table batch_outcomes: conversation_id, call_index and the columns that patterns/schema.sql adds to calls."""
    connection.execute(
        "create or replace temp table batch_outcomes as select conversation_id, call_index, "
        "if(is_flagged_error, 'error', 'unknown') as outcome, false as is_write from batch_calls"
    )


def find(connection: DuckDBPyConnection, settings: PatternSettings, rules: dict[str, str]) -> None:
    """Store the batch's findings, candidates and summaries. Its rows are in calls and requests by now."""


def learn(connection: DuckDBPyConnection, settings: PatternSettings) -> None:
    """Judge stored candidates by what all conversations show. Runs once, just before each commit."""
