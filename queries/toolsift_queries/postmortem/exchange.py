"""What was said around a bad call."""

from collections.abc import Mapping, Sequence
from typing import Any


def exchange(timeline: Sequence[Mapping[str, Any]], call_index: int) -> tuple[str | None, str | None]:
    """The user's last message before the call, and the agent's last word before the user spoke again.

    Both are taken from the first thread, since a subagent does not talk to the user.
    """
    place = next(index for index, step in enumerate(timeline) if step["call_index"] == call_index)
    main = min(step["thread_index"] for step in timeline)
    asked = told = None
    for index, step in enumerate(timeline):
        if step["thread_index"] != main:
            continue
        if step["kind"] == "user" and index < place:
            asked = step["text"]
        elif step["kind"] == "user" and told:
            break
        elif step["kind"] == "assistant" and index > place:
            told = step["text"] or told
    return asked, told
