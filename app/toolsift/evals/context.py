"""Turns what an agent had seen before a call into the turns of a case."""

from typing import NamedTuple

from msgspec.structs import replace

from toolsift.evals.cases import PastCall, Turn
from toolsift_ingest.read.messages.values import parse_json
from toolsift_queries.evals.moments import Call, Message

MAX_CHARACTERS = 40_000  # Of a case's turns, which every run pays for.
CUT_CHARACTERS = 300  # What is left of an old result that had to make room.
CUT_MARK = " [cut]"


class Context(NamedTuple):
    system: str
    history: list[Turn]
    message: str
    steps: list[Turn]


def context_of(before: list[Message | Call]) -> Context | None:
    """None if a part was not recorded, or it is too long even with its results cut."""
    system = "\n\n".join(each.text or "" for each in before if isinstance(each, Message) and each.role == "system")
    steps = [each for each in before if isinstance(each, Call) or each.role != "system"]
    while steps and isinstance(steps[-1], Message) and steps[-1].role != "user":
        steps.pop()  # What the model said beside the call would give the answer away.
    turns: list[Turn] = []
    for earlier, step in zip([None, *steps], steps, strict=False):
        if isinstance(step, Message):
            if step.text is None:
                return None
            if step.text.strip():
                turns.append(Turn("user" if step.role == "user" else "assistant", step.text))
            continue
        if step.arguments is None or step.result is None:
            return None
        if not turns or turns[-1].role == "user" or (isinstance(earlier, Call) and not earlier.is_beside(step)):
            turns.append(Turn("assistant"))
        turns[-1].calls.append(
            PastCall(step.tool, step.server, parse_json(step.arguments, step.arguments), step.result)
        )
    last = max((place for place, turn in enumerate(turns) if turn.role == "user"), default=None)
    if last is None or not _shorten(turns):
        return None
    return Context(system.strip(), turns[:last], turns[last].content, turns[last + 1 :])


def _shorten(turns: list[Turn]) -> bool:
    """Cut results, the oldest first, until the turns fit."""
    excess = sum(len(text) for turn in turns for text in turn.texts()) - MAX_CHARACTERS
    for turn in turns:
        for place, call in enumerate(turn.calls):
            if excess > 0 and len(call.result) > CUT_CHARACTERS + len(CUT_MARK):
                kept = max(CUT_CHARACTERS, len(call.result) - excess - len(CUT_MARK))
                turn.calls[place] = replace(call, result=call.result[:kept] + CUT_MARK)
                excess -= len(call.result) - kept - len(CUT_MARK)
    return excess <= 0
