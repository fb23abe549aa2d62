from duckdb import DuckDBPyConnection

from toolsift_queries import runner


def summarise(connection: DuckDBPyConnection) -> None:
    """Store what chains, toolsets and the plan need of the batch. Its rows are in calls and requests by now."""
    runner.run(connection, "collapse/summarise")
