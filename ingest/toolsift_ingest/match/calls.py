"""Finds the call that a span or a history is about: by its id, else by its arguments, else by its order."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import islice

from toolsift_ingest.ids import is_unique
from toolsift_ingest.match.merging import may_be_equal, overlap, same_tool
from toolsift_ingest.match.steps import Call, Request
from toolsift_ingest.stored import Mark, Stored

RECENT_CALLS = 512  # How far back a record without a usable id is matched.
CLOCK_SLACK_NS = 2_000_000  # Some SDKs round times to milliseconds.


class CallFinder:
    """The calls of one conversation so far."""

    def __init__(self, observations: list[Stored]) -> None:
        self.calls: list[Call] = []
        self.by_id: dict[str | None, list[Call]] = defaultdict(list)
        self._observations = observations
        self._id_uses: Counter[str | None] | None = None

    def add(self, call: Call) -> None:
        self.calls.append(call)
        if call.mark.call_id:
            self.by_id[call.mark.call_id].append(call)

    def _recent(self) -> Iterable[Call]:
        return islice(reversed(self.calls), RECENT_CALLS)

    def also_named(self, call: Call, call_id: str | None) -> None:
        if call_id and call_id != call.mark.call_id and call not in self.by_id[call_id][-2:]:
            self.by_id[call_id].append(call)

    def run_by_id(self, mark: Mark, span: Stored) -> Call | None:
        others = self.by_id.get(mark.call_id)
        if not others:
            return None
        if (
            len(others) == 1
            and others[0].span is None
            and others[0].answer is None
            and others[0].mark.tool == mark.tool
        ):
            return others[0]
        named = [call for call in others[-RECENT_CALLS:] if same_tool(call.mark.tool, mark.tool)]
        alike = [call for call in named if _may_have_equal_text(call.mark, mark)]
        waiting = [call for call in named if _is_waiting(call, span)]
        if call := _likeliest(waiting, mark):
            return call
        # A retry, a second instrumentor or a late clock: the model asked once.
        repeated = (
            call for call in reversed(alike) if is_unique(mark.call_id) or (call.span and overlap(call.span, span))
        )
        return next(repeated, None)

    def run_by_likeness(self, mark: Mark, span: Stored, latest: set[Request | None] | None) -> Call | None:
        """Equal name and arguments never make two spans one call: that is what thrash looks like.

        A call with other arguments is taken only from the `latest` requests, where those are given.
        """
        waiting = [
            call
            for call in self._recent()
            if _is_waiting(call, span)
            and same_tool(call.mark.tool, mark.tool)
            and not self._has_own_id(call.mark, mark)
            and (call.mark.text_hash == mark.text_hash or latest is None or call.context in latest)
        ]
        twins = (
            call
            for call in islice(self._recent(), 16)
            if call.span
            and call.span.source != span.source
            and overlap(call.span, span)
            and same_tool(call.mark.tool, mark.tool)
            and _may_have_equal_text(call.mark, mark)
            and not (call.mark.call_id and mark.call_id)
        )
        return _likeliest(waiting, mark) or next(twins, None)

    def _has_own_id(self, asked: Mark, ran: Mark) -> bool:
        """Two different ids are two calls, unless neither joins anything else (an item id beside a call id)."""
        if not asked.call_id or not ran.call_id:
            return False
        if self._id_uses is None:
            marks = (mark for seen in self._observations for mark in seen.items if mark.kind == "call")
            self._id_uses = Counter(mark.call_id for mark in marks)
        return self._id_uses[asked.call_id] > 1 or self._id_uses[ran.call_id] > 1

    def recalled(self, mark: Mark, request: Request | None) -> Call | None:
        """The call that a history repeats. `request` is the one before that history's."""
        same_id = self.by_id.get(mark.call_id, [])
        if len(same_id) == 1 and not same_id[0].is_recalled and same_id[0].mark.tool == mark.tool:
            return same_id[0]
        named = [call for call in same_id[-RECENT_CALLS:] if same_tool(call.mark.tool, mark.tool)]
        if fresh := [call for call in named if not call.is_recalled]:
            return next((call for call in fresh if call.mark.text_hash == mark.text_hash), fresh[0])
        if is_unique(mark.call_id) and (alike := [call for call in named if _may_have_equal_text(call.mark, mark)]):
            return alike[-1]
        fresh = [
            call
            for call in self._recent()
            if not call.is_recalled
            and same_tool(call.mark.tool, mark.tool)
            and (not call.mark.call_id or not mark.call_id or call.context is request)
        ][::-1]
        equal = (call for call in fresh if call.mark.text_hash == mark.text_hash)
        latest = (
            call
            for call in fresh
            if call.context is request and (call.seen.kind == "call" or _may_have_equal_text(call.mark, mark))
        )
        return next(equal, None) or next(latest, None)


def _may_have_equal_text(first: Mark, second: Mark) -> bool:
    return may_be_equal(first.text_hash, second.text_hash)


def _is_waiting(call: Call, span: Stored) -> bool:
    """Whether this span can be the call's run: it has none, and the model had not yet read its result."""
    if call.span is not None:
        return False
    return call.answer is None or (call.answered_ns or 0) + CLOCK_SLACK_NS >= (span.started_ns or 0)


def _likeliest(calls: list[Call], mark: Mark) -> Call | None:
    """Equal arguments first, then the latest request, then the order in which it asked."""

    def likeness(call: Call) -> tuple[bool, int, int]:
        return call.mark.text_hash == mark.text_hash, call.context.index if call.context else -1, -call.step

    return max(calls, key=likeness, default=None)
