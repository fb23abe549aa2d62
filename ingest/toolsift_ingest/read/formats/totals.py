"""Token counts that a log gives only as a sum over several requests."""

from collections import Counter
from collections.abc import Iterable

from toolsift_ingest.read.messages.usage import share_out
from toolsift_ingest.read.messages.values import as_text
from toolsift_ingest.records import Observation, Usage

_OPENING_CHARS = 40_000  # About the size of a coding agent's instructions and tools, which its log leaves out.


class PromptSizes:
    """How long each request's prompt was, going by the messages before it in its thread."""

    def __init__(self) -> None:
        self._so_far: Counter[str | None] = Counter()

    def measure(self, steps: Iterable[Observation]) -> list[tuple[Observation, int]]:
        sizes = []
        for step in steps:
            if step.kind == "request":
                sizes.append((step, _OPENING_CHARS + self._so_far[step.thread]))
            self._so_far[step.thread] += _length(step)
        return sizes


def share_total(total: Usage, sizes: list[tuple[Observation, int]]) -> None:
    """Give each request a share by its size, so that the shares add up to the total. Reported output stays."""
    if not sizes:
        return
    requests = [request for request, _ in sizes]
    inputs = share_out(total.input_tokens or 0, [size for _, size in sizes])
    reads = share_out(total.cache_read_tokens or 0, inputs)
    writes = share_out(total.cache_write_tokens or 0, [max(0, a - b) for a, b in zip(inputs, reads, strict=True)])
    known = [(request.usage and request.usage.output_tokens) or 0 for request in requests]
    weights = [0 if count else 1 + _length(request) for request, count in zip(requests, known, strict=True)]
    rest = share_out(max(0, (total.output_tokens or 0) - sum(known)), weights)
    for request, tokens, own, more, read, written in zip(requests, inputs, known, rest, reads, writes, strict=True):
        request.usage = Usage(tokens or None, own + more, read, written)


def _length(step: Observation) -> int:
    return sum(len(as_text(item.content)) for item in step.items if item.content is not None)
