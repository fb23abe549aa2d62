"""Token counts as every provider reports them, brought to one meaning."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from toolsift_ingest.read.messages.values import first, mapping
from toolsift_ingest.records import Usage

# Each count's spellings, the surest first. Keys are in lower case without underscores; a dot leads into an object.
_INPUT = (
    "prompttokens",
    "inputtokens",
    "prompttokencount",
    "input",
    "inputtokens.total",
    "promptevalcount",
    "requesttokens",
    "totalinputtokens",
)
_OUTPUT = (
    "completiontokens",
    "outputtokens",
    "candidatestokencount",
    "output",
    "outputtokens.total",
    "evalcount",
    "responsetokens",
    "responsetokencount",
    "totaloutputtokens",
)
_TOTAL = ("totaltokens", "totaltokencount", "total")
_CACHE_READ = (
    "prompttokensdetails.cachedtokens",
    "inputtokensdetails.cachedtokens",
    "inputtokendetails.cacheread",
    "inputtokendetails.cachereadtokens",
    "inputtokens.cacheread",
    "cachereadinputtokens",
    "cachedinputtokens",
    "cachedcontenttokencount",
    "cachereadtokens",
    "cachedtokens",
    "cacheread",
    "promptcachehittokens",
    "inputcacheread",
    "promptdetails.cacheread",
    "inputcachedtokens",
    "totalcachedtokens",
)
_CACHE_WRITE = (
    "cachecreationinputtokens",
    "cachewriteinputtokens",
    "prompttokensdetails.cachewritetokens",
    "prompttokensdetails.cachecreationtokens",
    "inputtokensdetails.cachewritetokens",
    "inputtokendetails.cachecreation",
    "inputtokendetails.cachewritetokens",
    "inputtokens.cachewrite",
    "cachewritetokens",
    "cachecreationtokens",
    "cachewrite",
    "inputcachecreation",
    "inputcachewritetokens",
)
_CACHE_WRITE_1H = ("cachecreation.ephemeral1hinputtokens", "inputtokendetails.ephemeral1hinputtokens")
_REASONING = (
    "completiontokensdetails.reasoningtokens",
    "outputtokensdetails.reasoningtokens",
    "reasoningtokens",
    "totalthoughttokens",
)
# Counts that are always reported beside the input or output, never inside: Gemini's and Langfuse's.
_MORE_INPUT = ("tooluseprompttokencount", "inputaudio", "inputaudiotokens")
_MORE_OUTPUT = ("thoughtstokencount", "outputreasoning", "outputreasoningtokens", "outputaudio", "outputaudiotokens")
# Anthropic and Bedrock leave the cache out of the input.
_ANTHROPIC_CACHE = ("cachereadinputtokens", "cachecreationinputtokens", "cachewriteinputtokens")
_MAX_TOKENS = 2**31 - 1


def read_usage(value: Any) -> Usage | None:
    """The usage in a provider's usage object. None where it reports nothing."""
    counts: dict[str, int] = {}
    for key, entry in mapping(value).items():
        nested = {f"{key}.{name}": each for name, each in entry.items()} if isinstance(entry, dict) else {key: entry}
        for path, each in nested.items():
            if (count := read_count(each)) is not None:
                counts[path.replace("_", "").lower()] = count
    is_anthropic_shape = "inputtokens" in counts and first(counts, *_ANTHROPIC_CACHE) is not None
    return settle_usage(
        _sum(first(counts, *_INPUT), [counts.get(key, 0) for key in _MORE_INPUT]),
        _sum(first(counts, *_OUTPUT), [counts.get(key, 0) for key in _MORE_OUTPUT]),
        cache_read=_largest(counts, _CACHE_READ),
        cache_write=_largest(counts, _CACHE_WRITE),
        cache_write_1h=first(counts, *_CACHE_WRITE_1H),
        reasoning=first(counts, *_REASONING),
        total=first(counts, *_TOTAL),
        is_cache_apart="prompttokens" not in counts and (is_anthropic_shape or "input" in counts),
    )


def read_count(value: Any) -> int | None:
    """A number of tokens, written as a number or as digits."""
    if type(value) is not int:
        is_digits = isinstance(value, str) and value.isdecimal() and len(value) < 12
        if not is_digits and not (isinstance(value, float) and value.is_integer()):
            return None
        value = int(value)
    return value if 0 <= value <= _MAX_TOKENS else None


def settle_usage(
    input_tokens: int | None = None,
    output_tokens: int | None = None,
    *,
    cache_read: int | None = None,
    cache_write: int | None = None,
    cache_write_1h: int | None = None,
    reasoning: int | None = None,
    total: int | None = None,
    is_cache_apart: bool = False,
) -> Usage | None:
    """Usage whose input includes the cache and whose output includes reasoning.

    `is_cache_apart` is what the shape suggests. The numbers overrule it, since libraries reuse a provider's keys with
    another meaning: a total shows what was added up, and an input cannot include a cache larger than itself.
    """
    cached = (cache_read or 0) + (cache_write or 0)
    if not (input_tokens or output_tokens or cached):
        return None  # No request costs nothing: zeros stand in for counts that never came.
    if input_tokens is not None:
        unexplained = None if total is None else total - input_tokens - (output_tokens or 0)
        if unexplained in (0, cached):
            is_cache_apart = unexplained == cached
        elif reasoning and unexplained in (reasoning, reasoning + cached):
            is_cache_apart = unexplained != reasoning
            output_tokens = (output_tokens or 0) + reasoning
        if is_cache_apart or cached > input_tokens:
            input_tokens += cached
    return Usage(input_tokens or None, output_tokens, cache_read, cache_write, cache_write_1h)


def share_out(total: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to the weights, which add up to the total. For logs that give only a sum."""
    reached = list(accumulate(weights if any(weights) else [1] * len(weights)))
    return [after - before for before, after in pairwise([0, *(total * part // reached[-1] for part in reached)])]


def _sum(count: int | None, more: list[int]) -> int | None:
    return (count or 0) + sum(more) if any(more) else count


def _largest(counts: dict[str, int], keys: tuple[str, ...]) -> int | None:
    """Gateways write a zero under one spelling beside the true count under another."""
    return max((counts[key] for key in keys if key in counts), default=None)
