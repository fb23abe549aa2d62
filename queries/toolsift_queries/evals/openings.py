"""Reads how a sample of conversations began: what the model had been told, and the calls that it then made."""

from collections import defaultdict
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from toolsift_queries import runner

MAX_USER_TURNS = 4
MAX_CALLS = 8
# Most openings are near-duplicates of others, so many are read for each case that is wanted.
OPENINGS_PER_CASE = 25


class Call(NamedTuple):
    call_index: int
    step_index: int
    thread_index: int
    turn_index: int
    request_index: int | None
    tool: str
    tool_id: str
    target_id: str | None
    action: str | None
    agent: str | None
    arguments_hash: int | None
    is_write: bool
    is_clean: bool
    is_put_right: bool | None
    pattern: str | None
    parameter: str | None
    intended_tool_id: str | None


class Opening(NamedTuple):
    conversation_id: str
    messages: list[tuple[str, str | None]]  # Each a role and its text, which is None if not recorded.
    calls: list[tuple[Call, str | None]]  # Each with its arguments.


def read_openings(connection: DuckDBPyConnection, cases: int) -> list[Opening]:
    runner.run(connection, "recent_calls", wanted=cases * OPENINGS_PER_CASE)
    runner.run(connection, "evals/openings", max_turns=MAX_USER_TURNS)
    calls, messages = defaultdict(list), defaultdict(list)
    runner.run(connection, "evals/calls", max_calls=MAX_CALLS)
    for conversation_id, *row in connection.execute("from opening_calls order by 1, 2").fetchall():
        calls[conversation_id].append(Call(*row))
    runner.run(connection, "evals/messages")
    for conversation_id, _, role, text_hash in connection.execute("from opening_messages order by 1, 2").fetchall():
        messages[conversation_id].append((role, text_hash))
    texts = dict(runner.run(connection, "evals/texts").fetchall())
    return [
        Opening(
            conversation_id,
            [(role, texts.get(text_hash)) for role, text_hash in messages[conversation_id]],
            [(call, texts.get(call.arguments_hash)) for call in made],
        )
        for conversation_id, made in calls.items()
    ]
