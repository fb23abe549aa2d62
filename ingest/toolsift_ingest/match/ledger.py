"""Replays one conversation, and enters each call once however many records saw it.

A call is asked for in a model's output, run in a span, and recalled in later histories. Any of these may be missing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec import Struct, field

from toolsift_ingest.match.links import is_unique
from toolsift_ingest.match.merging import overlap, same_tool
from toolsift_ingest.stored import Mark, MenuRef, Stored

RECENT_CALLS = 512  # How far back a record without a usable id is matched.
CLOCK_SLACK_NS = 2_000_000  # Some SDKs round times to milliseconds.
SUMMARISED_SHARE = 0.7  # A prompt that shrinks below this share of the last has lost its history.


class Request(Struct, eq=False, gc=False):
    seen: Stored
    index: int
    step: int
    thread_index: int
    context_index: int
    menu: MenuRef | None
    has_calls: bool = False  # A record shows a call that it asked for.
    is_recalled: bool = False  # The next request's history shows what it answered.


class Call(Struct, eq=False, gc=False):
    mark: Mark  # The best account of its name, id and arguments.
    seen: Stored  # The first record of it.
    step: int
    thread_index: int
    turn_index: int
    context: Request | None  # The request that asked for it, or else the one before it.
    is_asked: bool = False  # Whether `context` is known to have asked for it.
    span: Stored | None = None
    span_result: Mark | None = None
    answer: Mark | None = None  # The result as the model read it.
    answered_ns: int | None = None
    is_recalled: bool = False


class Message(Struct, gc=False):
    mark: Mark
    step: int
    thread_index: int
    sent_ns: int | None


class _Reading(Struct):
    """One pass over a history. It goes on in the next request, if that one's history extends it."""

    marks: Sequence[Mark] = ()
    occurrences: dict[Mark, int] = {}
    unanswered: list[Call] = []


class _Thread(Struct):
    index: int
    turns: int = 0
    request: Request | None = None
    calls: list[Call] = []  # Since its last request began.
    reading: _Reading = field(default_factory=_Reading)


class Ledger:
    def __init__(self, observations: list[Stored], foreign_ids: frozenset[str] = frozenset()) -> None:
        """`foreign_ids` are those of calls made by the conversation that this one was forked from."""
        self.requests: list[Request] = []
        self.calls: list[Call] = []
        self.messages: list[Message] = []
        self._foreign_ids = foreign_ids
        self._threads: dict[tuple[str | None, str | None], _Thread] = {}
        self._menus: dict[tuple[str | None, str | None], MenuRef] = {}
        self._by_id: dict[str | None, list[Call]] = defaultdict(list)
        self._recalled: dict[Mark, list[Call]] = defaultdict(list)
        self._said: dict[tuple[str | None, Mark], int] = {}
        self._observations = observations
        self._id_uses: Counter[str | None] | None = None
        for seen in observations:
            if seen.kind == "context":
                continue
            key = (seen.agent, seen.thread)
            thread = self._threads.get(key) or self._threads.setdefault(key, _Thread(len(self._threads)))
            if seen.kind == "call":
                self._ran(seen, thread)
                continue
            has_shrunk = self._read_history(seen, thread) if seen.history else False
            if seen.kind == "request":
                self._requested(seen, thread, has_shrunk)
            self._read_new(seen.items, seen, thread)

    @property
    def _step(self) -> int:
        return len(self.requests) + len(self.calls) + len(self.messages)

    def _recent(self) -> Iterable[Call]:
        return islice(reversed(self.calls), RECENT_CALLS)

    def _enter(self, mark: Mark, seen: Stored, thread: _Thread) -> Call:
        context = thread.request
        if context is None and self.requests and seen.agent is None and self.requests[-1].seen.thread == seen.thread:
            context = self.requests[-1]
        # A request whose output was not recorded is taken to have asked for the calls that follow it.
        is_asked = context is not None and (context.seen is seen or not context.seen.items)
        thread_index = context.thread_index if context else thread.index
        call = Call(mark, seen, self._step, thread_index, thread.turns, context, is_asked)
        self.calls.append(call)
        if context and is_asked:
            context.has_calls = True
        thread.calls.append(call)
        if mark.call_id:
            self._by_id[mark.call_id].append(call)
        return call

    def _also_named(self, call: Call, call_id: str | None) -> None:
        if call_id and call_id != call.mark.call_id and call not in self._by_id[call_id][-2:]:
            self._by_id[call_id].append(call)

    def _say(self, mark: Mark, seen: Stored, thread: _Thread) -> None:
        self.messages.append(Message(mark, self._step, thread.index, seen.started_ns))
        self._said[seen.thread, mark] = self._said.get((seen.thread, mark), 0) + 1
        thread.turns += mark.kind == "user"

    def _requested(self, seen: Stored, thread: _Thread, has_shrunk: bool) -> None:
        before = thread.request
        context_index = before.context_index + _forgot(before.seen, seen, has_shrunk) if before else 0
        if before and not before.seen.items and len(seen.history) > len(before.seen.history) > 0:
            added = seen.history[len(before.seen.history) :]
            before.is_recalled = any(mark.kind in ("assistant", "call") for mark in added)
        key = (seen.agent, seen.thread)
        if seen.menu:
            self._menus[key] = seen.menu
        thread.request = Request(
            seen, len(self.requests), self._step, thread.index, context_index, self._menus.get(key)
        )
        thread.calls = []
        self.requests.append(thread.request)

    def _read_new(self, marks: Sequence[Mark], seen: Stored, thread: _Thread) -> None:
        """Marks that happen here for the first time: a model's output, or a log's line."""
        for mark in marks:
            if mark.kind == "call":
                self._asked(mark, seen, thread)
            elif mark.kind == "result":
                self._answered(mark, seen, thread, may_go_by_order=not mark.call_id or bool(seen.trace_id))
            else:
                self._say(mark, seen, thread)

    def _asked(self, mark: Mark, seen: Stored, thread: _Thread) -> None:
        if others := self._by_id.get(mark.call_id):
            call = others[-1]
            if same_tool(call.mark.tool, mark.tool):
                if call.mark == mark and call.seen is seen:
                    return
                ran_first = call.span is call.seen and not call.answer and (is_unique(mark.call_id) or not call.context)
                recalled_first = (
                    call.is_recalled and not call.is_asked and call.mark == mark and is_unique(mark.call_id)
                )
                if ran_first or recalled_first:  # Another record's clock ran behind this one's.
                    call.mark, call.context, call.is_asked, call.thread_index = mark, thread.request, True, thread.index
                    return
        if mark.tool:
            self._enter(mark, seen, thread)

    def _ran(self, span: Stored, thread: _Thread) -> None:
        mark = span.items[0] if span.items and span.items[0].kind == "call" else None
        result = span.items[-1] if span.items and span.items[-1].kind == "result" else None
        if mark is None or not mark.tool:
            return
        call = self._run_by_id(mark, span) or self._run_by_likeness(mark, span) or self._enter(mark, span, thread)
        if call.mark is not mark:
            self._also_named(call, mark.call_id)
            if call.mark.text_hash is None and mark.text_hash is not None:
                call.mark = _with_arguments(call.mark, mark)
        is_retry = call.span is not None and not overlap(call.span, span)
        if result and (call.span_result is None or is_retry or call.span_result.text_hash is None):
            call.span_result = result
        call.span = call.span or span

    def _run_by_id(self, mark: Mark, span: Stored) -> Call | None:
        others = self._by_id.get(mark.call_id)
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
        alike = [call for call in named if _may_be_equal(call.mark, mark)]
        waiting = [call for call in named if _is_waiting(call, span)]
        if call := _likeliest(waiting, mark):
            return call
        # A retry, a second instrumentor or a late clock: the model asked once.
        repeated = (
            call for call in reversed(alike) if is_unique(mark.call_id) or (call.span and overlap(call.span, span))
        )
        return next(repeated, None)

    def _run_by_likeness(self, mark: Mark, span: Stored) -> Call | None:
        """Equal name and arguments never make two spans one call: that is what thrash looks like."""
        if not self.requests and not span.trace_id and not self._recalled:
            return None
        latest = {thread.request for thread in self._threads.values()} if len(self._threads) < 64 else None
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
            and _may_be_equal(call.mark, mark)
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

    def _read_history(self, seen: Stored, thread: _Thread) -> bool:
        """Use a history to fill gaps. Returns whether it is shorter than the last one."""
        history, reading = seen.history, thread.reading
        known = len(reading.marks)
        if seen.previous_response_id or history[:known] != reading.marks:
            reading = thread.reading = _Reading()
        start, reading.marks = len(reading.marks), history
        for index in range(start, len(history)):
            mark = history[index]
            occurrence = reading.occurrences.get(mark, 0)
            reading.occurrences[mark] = occurrence + 1
            if mark.call_id in self._foreign_ids:
                continue
            if mark.kind == "call":
                if call := self._recall(mark, occurrence, seen, thread):
                    reading.unanswered.append(call)
            elif mark.kind == "result":
                if not self._answered_in(reading, mark, seen):
                    is_last = all(later.kind in ("result", "user", "system") for later in history[index : index + 256])
                    self._answered(mark, seen, thread, may_go_by_order=is_last)
            elif self._is_new_message(mark, occurrence, seen, thread):
                self._say(mark, seen, thread)
        return len(history) < known and not seen.previous_response_id

    def _is_new_message(self, mark: Mark, occurrence: int, seen: Stored, thread: _Thread) -> bool:
        if mark.kind == "assistant" and thread.request and thread.request.seen.items:
            return False
        return occurrence >= self._said.get((seen.thread, mark), 0) or (
            mark.kind == "user" and bool(seen.previous_response_id)
        )

    def _recall(self, mark: Mark, occurrence: int, seen: Stored, thread: _Thread) -> Call | None:
        recalled = self._recalled[mark]
        if occurrence < len(recalled):
            return recalled[occurrence]
        others = self._by_id.get(mark.call_id, ())
        call: Call | None
        if len(others) == 1 and not others[0].is_recalled and others[0].mark.tool == mark.tool:
            call = others[0]
        elif (call := self._recall_by_likeness(mark, others, thread)) is None:
            if not mark.tool:
                return None
            call = self._enter(mark, seen, thread)
        call.is_recalled = True
        recalled.append(call)
        self._also_named(call, mark.call_id)
        if call.seen.kind == "call" or call.mark.text_hash is None:  # A span's arguments have been through the app.
            call.mark = _with_arguments(call.mark, mark)
        return call

    def _recall_by_likeness(self, mark: Mark, same_id: Sequence[Call], thread: _Thread) -> Call | None:
        named = [call for call in same_id[-RECENT_CALLS:] if same_tool(call.mark.tool, mark.tool)]
        if fresh := [call for call in named if not call.is_recalled]:
            return next((call for call in fresh if call.mark.text_hash == mark.text_hash), fresh[0])
        if is_unique(mark.call_id) and (alike := [call for call in named if _may_be_equal(call.mark, mark)]):
            return alike[-1]
        fresh = [
            call
            for call in self._recent()
            if not call.is_recalled
            and same_tool(call.mark.tool, mark.tool)
            and (not call.mark.call_id or not mark.call_id or call.context is thread.request)
        ][::-1]
        equal = (call for call in fresh if call.mark.text_hash == mark.text_hash)
        latest = (
            call
            for call in fresh
            if call.context is thread.request and (call.seen.kind == "call" or _may_be_equal(call.mark, mark))
        )
        return next(equal, None) or next(latest, None)

    def _answered_in(self, reading: _Reading, mark: Mark, seen: Stored) -> bool:
        """Pair a result with a call earlier in the same history: by id, else by order."""
        waiting = reading.unanswered
        same_id = self._by_id.get(mark.call_id, [])[-RECENT_CALLS:]
        for index, call in enumerate(waiting):
            is_named = call in same_id or call.mark.call_id == mark.call_id
            if is_named if same_id else same_tool(call.mark.tool, mark.tool):
                del waiting[index]
                self._answer(call, mark, seen)
                return True
        return False

    def _answered(self, mark: Mark, seen: Stored, thread: _Thread, *, may_go_by_order: bool) -> None:
        if same_id := self._by_id.get(mark.call_id):
            if len(same_id) > 1:  # A subagent may number its calls as its parent does.
                same_id = [call for call in same_id[-RECENT_CALLS:] if call.thread_index == thread.index] or same_id
            turn = same_id[-1].turn_index
            waiting: Iterable[Call] = (call for call in same_id[-RECENT_CALLS:] if call.turn_index == turn)
        else:
            waiting = (call for call in thread.calls if same_tool(call.mark.tool, mark.tool)) if may_go_by_order else ()
        call = next((call for call in waiting if call.answer is None), None)
        if call is None and not same_id and mark.tool and mark.call_id:  # Only its result was recorded.
            call = self._enter(Mark("call", None, mark.call_id, mark.tool), seen, thread)
        if call:
            self._answer(call, mark, seen)

    def _answer(self, call: Call, mark: Mark, seen: Stored) -> None:
        if call.answer is None:  # A later history may hold it shortened.
            call.answer, call.answered_ns = mark, seen.started_ns
        self._also_named(call, mark.call_id)


def _forgot(before: Stored, request: Stored, has_shrunk: bool) -> bool:
    sizes = [(seen.usage and seen.usage.input_tokens) or seen.estimated_input_tokens for seen in (before, request)]
    if not sizes[0] or not sizes[1]:
        return has_shrunk
    return sizes[1] < sizes[0] * (1 if has_shrunk else SUMMARISED_SHARE)


def _may_be_equal(first: Mark, second: Mark) -> bool:
    return first.text_hash == second.text_hash or first.text_hash is None or second.text_hash is None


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


def _with_arguments(mark: Mark, better: Mark) -> Mark:
    known = mark if better.text_hash is None else better
    tool = max(mark.tool or "", better.tool or "", key=len)  # The model's name for it has the server's prefix.
    return Mark(
        "call",
        known.text_hash,
        mark.call_id or better.call_id,
        tool,
        False,
        known.selectors,
        mark.server or better.server,
    )
