"""Follows parent links: labels pass down, and nested records of one call or request become one."""

from collections import defaultdict

from msgspec import structs

from toolsift_ingest.match.merging import detail, merge_call, merge_request, order, same_tool
from toolsift_ingest.stored import Stored, encode

SpanKey = tuple[str | None, str | None]


def distinct(observations: list[Stored]) -> list[Stored]:
    """One observation per record, in order. Of two exports of a record, the fuller one counts."""
    best: dict[object, Stored] = {}
    for seen in observations:
        key = seen.key or (seen.kind, seen.trace_id, seen.span_id)
        other = best.setdefault(key, seen)
        if other is not seen:
            best[key] = max(other, seen, key=_fullness)
    return sorted(best.values(), key=order)


def _fullness(seen: Stored) -> tuple[object, ...]:
    known = sum(value is not None for value in structs.astuple(seen))
    marks = [*seen.history, *seen.items, *(mark for step in seen.steps for mark in step.items)]
    usages = [each.usage for each in (seen, *seen.steps) if each.usage]
    tokens = sum((usage.input_tokens or 0) + (usage.output_tokens or 0) for usage in usages)
    return detail(marks), known, seen.revised_ns, tokens, -(seen.started_ns or 0) // 1000, -seen.position, encode(seen)


def flatten(observations: list[Stored]) -> list[Stored]:
    """The requests, calls and turns among observations that are in order, each once and with its ancestors' labels."""
    if any(seen.key and seen.span_id for seen in observations):
        observations = _fold_events(observations)
    children: dict[SpanKey, list[Stored]] = defaultdict(list)
    for seen in observations:
        if seen.parent_id:
            children[seen.trace_id, seen.parent_id].append(seen)
    if not children:
        return observations
    tree = _Tree(children)
    present = {(seen.trace_id, seen.span_id) for seen in observations if seen.span_id}
    for seen in observations:
        if (seen.trace_id, seen.parent_id) not in present:
            tree.descend(seen)
    tree.merge_nested()
    return [seen for seen in observations if id(seen) not in tree.merged]


def _fold_events(observations: list[Stored]) -> list[Stored]:
    """A log event about a request joins that request's span. Any other event becomes a child of its span."""
    requests = {(s.trace_id, s.span_id): s for s in observations if s.kind == "request" and s.span_id and not s.key}
    assembled: dict[SpanKey, Stored] = {}
    whole = []
    for seen in observations:
        if seen.is_fragment and seen.span_id:
            first = assembled.setdefault((seen.trace_id, seen.span_id), seen)
            if first is not seen:
                first.history, first.items = first.history + seen.history, first.items + seen.items  # type: ignore[operator]
                continue
        whole.append(seen)
    kept = []
    for seen in whole:
        if seen.key and seen.span_id and not seen.parent_id:
            if seen.kind == "request" and (request := requests.get((seen.trace_id, seen.span_id))):
                merge_request(request, seen)
                continue
            seen.parent_id, seen.span_id = seen.span_id, None
        kept.append(seen)
    return kept


class _Tree:
    def __init__(self, children: dict[SpanKey, list[Stored]]) -> None:
        self.children = children
        self.merged: set[int] = set()
        self.nested: dict[int, tuple[Stored, list[Stored]]] = {}

    def descend(self, root: Stored) -> None:
        """Each entry is a span and the nearest request or call at or above it. Popping its children ends a cycle."""
        stack = [(root, root)]
        while stack:
            parent, outer = stack.pop()
            for seen in self.children.pop((parent.trace_id, parent.span_id), ()):
                _inherit(seen, parent)
                if _repeats(seen, outer):
                    self.nested.setdefault(id(outer), (outer, []))[1].append(seen)
                elif outer.kind == "call" and seen.thread == outer.thread and seen.kind != "context":
                    seen.thread = outer.span_id or seen.thread  # The work of an agent that was called as a tool.
                if (seen.trace_id, seen.span_id) in self.children:
                    stack.append((seen, outer if seen.kind == "context" else seen))

    def merge_nested(self) -> None:
        for outer, inner in reversed(self.nested.values()):
            inner = sorted((leaf for seen in inner for leaf in self._standing(seen)), key=order)
            if outer.kind == "call":
                merge_call(outer, inner[-1])
                self.merged.update(map(id, inner))
                continue
            # A span over several requests holds their sum; over one, the inner span is nearer to the bill.
            if len(inner) > 1 or (inner[0].usage and inner[0].usage.input_tokens is not None):
                outer.usage = outer.usage if len(inner) == 1 and _same_input(outer, inner[0]) else None
            if len(inner) > 1 and any(seen.items for seen in inner):
                outer.items = outer.history = ()
            if len(inner) == 1 and (outer.history or outer.items):
                inner[0].source = outer.source
            merge_request(inner[-1], outer)
            self.merged.add(id(outer))
            self.nested[id(outer)] = (outer, inner)

    def _standing(self, seen: Stored) -> list[Stored]:
        return self.nested[id(seen)][1] if seen.kind == "request" and id(seen) in self.nested else [seen]


def _same_input(first: Stored, second: Stored) -> bool:
    return bool(first.usage and second.usage and first.usage.input_tokens == second.usage.input_tokens)


def _inherit(seen: Stored, parent: Stored) -> None:
    seen.conversation_id = seen.conversation_id or parent.conversation_id
    seen.agent = seen.agent or parent.agent
    seen.flow = seen.flow or parent.flow
    seen.thread = seen.thread or parent.thread
    seen.environment = seen.environment or parent.environment
    seen.project = seen.project or parent.project
    seen.is_sampled |= parent.is_sampled
    if parent.menu and not seen.menu and parent.kind == "context" and seen.agent == parent.agent:
        seen.menu = parent.menu


def _repeats(seen: Stored, outer: Stored) -> bool:
    if seen.kind != outer.kind:
        return False
    if seen.kind == "request":
        return seen.agent == outer.agent or outer.agent is None
    if seen.kind != "call" or not seen.items or not outer.items:
        return False
    inside, around = seen.items[0], outer.items[0]
    have_two_ids = inside.call_id and around.call_id and inside.call_id != around.call_id
    return same_tool(inside.tool, around.tool) and not have_two_ids
