"""Estimates the input tokens of a request whose provider reported none."""

import json
from collections.abc import Iterable
from functools import lru_cache

from toolsift_ingest.records import Item, Menu
from toolsift_ingest.tokens.count import count_tokens
from toolsift_ingest.tokens.definitions import menu_tokens
from toolsift_ingest.tokens.families import family_of

# Remembering an item keeps its text alive, so the memory is bounded in tokens. Each item counts for some too.
REMEMBERED_TOKENS = 4_000_000
TOKENS_PER_ENTRY = 50


class Prompt:
    """Estimates a request's input tokens. Items can be added as a conversation grows, at a cost linear in them."""

    def __init__(self, model: str | None, provider: str | None) -> None:
        self.model, self.provider = model, provider
        self.family = family = family_of(model, provider)
        self.marks = {"call": family.per_call, "result": family.per_result}
        self.text_tokens = 0
        self.mark_tokens = family.per_request

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            self.text_tokens += _item_tokens[item]
            self.mark_tokens += self.marks.get(item.kind, self.family.per_message)

    def tokens(self, menu: Menu | None) -> int:
        offered = _menu_tokens(menu, self.model, self.provider) if menu else 0
        return round(self.text_tokens * self.family.text_scale) + self.mark_tokens + offered


class _ItemTokens(dict[Item, int]):
    held = 0

    def __missing__(self, item: Item) -> int:
        text = item.content
        if not isinstance(text, str):
            text = "" if text is None else json.dumps(text, ensure_ascii=False, separators=(",", ":"), default=str)
        tokens = count_tokens(text) + (count_tokens(item.tool) if item.tool and item.kind == "call" else 0)
        if self.held > REMEMBERED_TOKENS:
            self.clear()
            self.held = 0
        self.held += tokens + TOKENS_PER_ENTRY
        self[item] = tokens
        return tokens


_item_tokens = _ItemTokens()


@lru_cache(maxsize=256)
def _menu_tokens(menu: Menu, model: str | None, provider: str | None) -> int:
    return menu_tokens(menu.definitions, model, provider)
