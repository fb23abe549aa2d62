"""An MCP log shows calls that the agent's own trace or log may show too."""

from collections import defaultdict

from msgspec import structs

from toolsift_ingest.match.links import bare_name, is_server_log
from toolsift_ingest.match.merging import merge_call, order
from toolsift_ingest.stored import Mark, Stored

CLOCK_SLACK_NS = 5 * 10**9  # The server may run on another machine.
LONGEST_WAIT_NS = 600 * 10**9  # A person may have to allow the call.
Account = tuple[Stored, Mark]  # One of the agent's records, and a call in it.


def join_server_logs(observations: list[Stored]) -> list[Stored]:
    """Move each logged call to the agent that made it: by the call's id, else by its tool, arguments and time."""
    logged = list(filter(is_server_log, observations))
    if not logged or len(logged) == len(observations):
        return observations
    by_id: dict[str | None, Account] = {}
    for seen in observations:
        for mark in () if is_server_log(seen) else seen.items:
            if mark.kind == "call":  # A call's span comes after its request, and takes its place.
                by_id[mark.call_id or f"{id(seen)} {id(mark)}"] = (seen, mark)
    by_likeness: dict[tuple[str, int | None], list[Account]] = defaultdict(list)
    named = {seen.items[0].call_id for seen in logged}
    for call_id, (seen, mark) in by_id.items():
        if call_id not in named and mark.text_hash is not None:
            by_likeness[bare_name(mark), mark.text_hash].append((seen, mark))
    merged = set()
    for seen in logged:
        call = seen.items[0]
        account = by_id.get(call.call_id) or _take_nearest(by_likeness[bare_name(call), call.text_hash], seen)
        if account and account[0].kind == "call":
            merge_call(account[0], seen)
            merged.add(id(seen))
        elif account:
            _move(seen, *account)
    return sorted((seen for seen in observations if id(seen) not in merged), key=order)


def _take_nearest(accounts: list[Account], logged: Stored) -> Account | None:
    def wait(index: int) -> int:
        asker = accounts[index][0]
        asked_ns = asker.started_ns if asker.kind == "call" else asker.ended_ns or asker.started_ns
        return logged.started_ns - asked_ns if logged.started_ns and asked_ns else 0

    near = (index for index in range(len(accounts)) if -CLOCK_SLACK_NS <= wait(index) <= LONGEST_WAIT_NS)
    nearest = min(near, key=lambda index: abs(wait(index)), default=None)
    return None if nearest is None else accounts.pop(nearest)


def _move(logged: Stored, asker: Stored, call: Mark) -> None:
    """It becomes the run of that call, and follows its request whatever the two clocks say."""
    logged.conversation_id, logged.trace_id = asker.conversation_id, asker.trace_id
    logged.agent, logged.thread, logged.source = asker.agent, asker.thread, asker.source
    own = logged.items[0]
    logged.items = [own if call.text_hash is None else call, *logged.items[1:]]
    logged.items[0] = structs.replace(logged.items[0], call_id=call.call_id, tool=call.tool)
    if (logged.started_ns or 0) <= (asker.started_ns or 0):
        delay = (asker.started_ns or 0) - (logged.started_ns or 0)
        logged.ended_ns = logged.started_ns and logged.ended_ns and logged.ended_ns + delay
        logged.started_ns, logged.position = asker.started_ns, asker.position + 1
