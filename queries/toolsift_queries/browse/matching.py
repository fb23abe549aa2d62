"""Which calls a question is about. Every count that a page links has its condition here."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from duckdb import DuckDBPyConnection

NO_ACTION = "(none)"


class CallMatch(TypedDict, total=False):
    tool: str | None  # The `tool_id` that ran: behind a dispatcher, its target.
    among: Sequence[str] | None  # Any of several.
    via: str | None  # The `tool_id` of a dispatcher that the call went through, or `any`.
    action: str | None  # Or `(none)`.
    outcome: str | None
    blind: str | None  # `yes`: writes whose result could not show a no-op.
    pattern: str | None  # One of the four, `any` of them, a `failure` that none explains, or `any_problem`.
    intended: str | None  # Calls that should have been to this `tool_id`.
    problem: str | None  # The calls of this `problem_id`, or of several joined by commas.
    failure: str | None  # The calls of the rows of `failures()` that have these `problem_id`s, joined by commas.
    wasted: str | None  # `yes`: calls that a finding shows were wasted.
    over: int | str | None  # Calls whose result has more tokens than this.
    chain: Sequence[str] | None  # `tool_id`s. The last call of each time that they were used in this order.
    success: str | None  # `yes` or `no`: calls of the conversations that ended so.
    parameter: str | None  # With `value` as JSON: those of the newest 2,000 calls that pass it.
    value: str | None
    text: str | None  # Part of a tool's name, arguments or result in any letter case, or a whole id.


def _listed_in(source: str, condition: str = "true") -> str:
    return f"(conversation_id, call_index) in (select conversation_id, call_index from {source} where {condition})"


IN_SCOPE = "in_scope(started_at, agent, model, label_set) and passes('server', server)"

# These read only what the totals by time keep, so counting them needs no single call.
OF_TOTALS = {
    "tool": "coalesce(target_id, tool_id) = getvariable('tool')",
    "among": "list_contains(getvariable('among'), coalesce(target_id, tool_id))",
    "via": "target_id != tool_id and getvariable('via') in ('any', tool_id)",
    "action": f"coalesce(action, '{NO_ACTION}') = getvariable('action')",
    "outcome": "outcome = getvariable('outcome')",
    "blind": "is_blind_write",
}
CONDITIONS = OF_TOTALS | {
    "pattern": _listed_in(
        "problem_occurrences",
        "getvariable('pattern') in (pattern, 'any_problem', if(pattern = 'failure', null, 'any'))",
    ),
    "intended": _listed_in("findings", "intended_tool_id = getvariable('intended')"),
    "problem": _listed_in("problem_calls", f"problem_id in string_split(getvariable('problem'), ',') and {IN_SCOPE}"),
    "failure": _listed_in("call_failures", "problem_id in string_split(getvariable('failure'), ',')"),
    "wasted": _listed_in("wasted_calls"),
    "over": "result_tokens > getvariable('over')::bigint",
    "chain": _listed_in(
        "tool_steps",
        "tool_id = getvariable('chain')[-1] and getvariable('chain') = "
        "[earlier_4, earlier_3, earlier_2, earlier_1, tool_id][-len(getvariable('chain')):]",
    ),
    "success": "conversation_id in "
    "(select conversation_id from outcomes where is_success = (getvariable('success') = 'yes'))",
    "value": _listed_in("argument_values", "parameter = getvariable('parameter') and value = getvariable('value')"),
    "text": """
        getvariable('text') in (conversation_id, call_id) or lower(getvariable('text')) = trace_id
        or contains(lower(tool), lower(getvariable('text')))
        or contains(lower(tool_id), lower(getvariable('text')))
        or contains(lower(target_id), lower(getvariable('text')))
        or arguments_hash in (select text_hash from matching_texts)
        or result_hash in (select text_hash from matching_texts)""",
}


def create_views(connection: DuckDBPyConnection, match: Mapping[str, Any]) -> None:
    """Create `matching_calls`, and `matching_totals`, in which a row may stand for many calls of one day.

    They hold only the conditions asked for, because DuckDB runs a join even where a constant makes it needless.
    """
    asked = [name for name in CONDITIONS if name in match]
    # An episode that began in the window counts whole, as it does in `problems()`.
    scope = "may_follow_since(started_at)" if "problem" in match else IN_SCOPE
    where = " and ".join([scope, *(f"({CONDITIONS[name]})" for name in asked)])
    totals = "summed_calls()" if OF_TOTALS.keys() >= {*asked} else "(select *, 1 as calls from calls)"
    connection.execute(f"create or replace temp view matching_calls as from calls where {where}")
    connection.execute(
        "create or replace temp view matching_totals as "
        f"select started_at, action, outcome, calls from {totals} where {where}"
    )
