"""Reads a sample of moments at which a model chose a tool: all that it had seen, and the calls that it then made."""

from collections import defaultdict
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from toolsift_queries import runner

MAX_EARLIER_CALLS = 100
LATER_CALLS = 7  # Among which a mistake may be put right.
# Most moments are near-duplicates of others, so many are read for each case that is wanted.
MOMENTS_PER_CASE = 25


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
    server: str | None
    arguments: str | None  # None: not recorded.
    result: str | None
    is_write: bool
    is_clean: bool
    is_put_right: bool | None
    pattern: str | None
    parameter: str | None
    intended_tool_id: str | None

    def is_beside(self, other: "Call") -> bool:
        """Whether one reply of the model asked for both."""
        return self is other or (self.request_index is not None and self.request_index == other.request_index)


class Message(NamedTuple):
    step_index: int
    thread_index: int
    role: str
    text: str | None  # None: not recorded.


class Moment(NamedTuple):
    conversation_id: str
    before: list[Message | Call]  # What its agent had seen, in order.
    calls: list[Call]  # The sampled call, then the others of its reply and those that followed.


def read_moments(connection: DuckDBPyConnection, cases: int) -> list[Moment]:
    runner.run(connection, "recent_calls", wanted=cases * MOMENTS_PER_CASE)
    runner.run(connection, "evals/moments", max_calls=MAX_EARLIER_CALLS)
    runner.run(connection, "evals/calls", later_calls=LATER_CALLS)
    runner.run(connection, "evals/messages")
    texts = dict(runner.run(connection, "evals/texts").fetchall())
    calls: dict[str, dict[int, Call]] = defaultdict(dict)
    messages = defaultdict(list)
    for conversation_id, *row in connection.execute("from moment_calls order by 1, 2").fetchall():
        call = Call(*row)
        calls[conversation_id][call.call_index] = call._replace(
            arguments=texts.get(call.arguments), result=texts.get(call.result)
        )
    for conversation_id, step, thread, role, text_hash in connection.execute("from moment_messages").fetchall():
        messages[conversation_id].append(Message(step, thread, role, texts.get(text_hash)))
    return [
        _moment(conversation_id, calls[conversation_id][index], [*calls[conversation_id].values()], messages)
        for conversation_id, index in connection.execute("from moments order by all").fetchall()
    ]


def _moment(conversation_id: str, call: Call, calls: list[Call], messages: dict[str, list[Message]]) -> Moment:
    own = [each for each in calls if each.thread_index == call.thread_index and each is not call]
    later = [each for each in own if each.is_beside(call) or 0 < each.call_index - call.call_index <= LATER_CALLS]
    steps: list[Message | Call] = [*messages[conversation_id], *(each for each in own if not each.is_beside(call))]
    before = [each for each in steps if each.thread_index == call.thread_index and each.step_index < call.step_index]
    return Moment(conversation_id, sorted(before, key=lambda each: each.step_index), [call, *later])
