"""How the reports name problems."""

from collections.abc import Mapping, Sequence
from typing import Any

NO_CHANGE = "no change to a menu, a definition, a model or a service version"
KIND_CHARACTERS = 90

# For each pattern, the problem and what to do about it: without its detail (a tool, a parameter or a kind of error),
# then with it.
TITLES = {
    "wrong_tool": ("Wrong calls to {tool}", "{tool} called in place of {detail}"),
    "bad_argument": ("Bad arguments to {tool}", "Bad {detail} argument to {tool}"),
    "thrash": ("Thrash on {tool}",),
    "silent_no_op": ("Silent no-ops in {tool}", "{tool} ignores {detail}"),
    "failure": ("Errors from {tool}", "{tool} fails with “{detail}”"),
}
TASKS = {
    "wrong_tool": ("Stop the wrong calls to {tool}", "Stop {tool} being called in place of {detail}"),
    "bad_argument": ("Stop the bad arguments to {tool}", "Fix the {detail} argument of {tool}"),
    "thrash": ("Stop the thrash on {tool}",),
    "silent_no_op": ("Make {tool} say when it changed nothing", "Make {tool} apply {detail}, or say that it did not"),
    "failure": ("Stop the errors from {tool}", "Stop {tool} failing with “{detail}”"),
}


def phrase(problem: Mapping[str, Any], phrases: Mapping[str, Sequence[str]] = TITLES) -> str:
    """From a row of `problems()`."""
    tool, action, kind = problem["tool_id"], problem["action"], " ".join((problem["kind"] or "").split())
    if len(kind) > KIND_CHARACTERS:
        kind = f"{kind[:KIND_CHARACTERS].rstrip()}…"
    detail = problem["intended_tool_id"] or problem["parameter"]
    if problem["pattern"] == "failure":
        detail = kind if any(map(str.isalpha, kind)) else None
    template = phrases[problem["pattern"]][-1 if detail else 0]
    return template.format(tool=f"{tool} ({action})" if action and not tool.endswith(action) else tool, detail=detail)


def amount(tokens: int, usd: float | None) -> str:
    return f"{tokens:,} tokens" + (f" (${usd:,.2f})" if usd and usd >= 0.005 else "")


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
