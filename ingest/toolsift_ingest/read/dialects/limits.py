"""The SDK's limits on the number of attributes and the length of a value, which may leave no mark."""

from toolsift_ingest.read.messages.values import is_cut
from toolsift_ingest.read.spans import Span

_SHORTEST_LIMIT = 16
_DEFAULT_ATTRIBUTE_LIMIT = 128


def may_have_dropped_attributes(span: Span) -> bool:
    """The console exporter does not print how many were dropped."""
    return span.dropped_attributes > 0 or len(span.attributes) == _DEFAULT_ATTRIBUTE_LIMIT


def find_length_limit(span: Span) -> int | None:
    """The length at which the span's values were cut, if any was.

    Cut values are the longest, and equally long. One unfinished JSON text alone may be a model's own mistake, so it
    counts only at a length that a person would choose.
    """
    texts = [value for value in span.attributes.values() if isinstance(value, str)]
    limit = max(map(len, texts), default=0)
    longest = {text for text in texts if len(text) == limit}
    if limit < _SHORTEST_LIMIT or not any(map(is_cut, longest)):
        return None
    is_chosen = limit % 64 == 0 or limit % 100 == 0 or (limit + 1) % 1024 == 0
    return limit if is_chosen or len(longest) > 1 else None
