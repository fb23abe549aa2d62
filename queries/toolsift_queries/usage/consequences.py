"""Tells which tools matter on the rare day when they are called, so that no count of calls can condemn them."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal

Consequence = Literal["pinned", "recovery", "destructive"]

# Each is looked for as whole words of a tool's name, and at the opening of its description.
WORDS: dict[Consequence, str] = {
    "recovery": "rollback roll_back rolls_back revert undo restore recover failover fail_over emergency break_glass "
    "abort kill halt panic escalate page_oncall page_on_call revoke rotate quarantine lockdown freeze suspend "
    "revertir restaurar restaurer wiederherstellen 回滚 恢复 撤销 ロールバック 復元",
    "destructive": "delete destroy drop purge wipe erase truncate terminate remove uninstall decommission deprovision "
    "teardown shutdown force eliminar borrar excluir supprimer löschen loeschen удалить 删除 销毁 削除",
}
# `list_rollbacks` and `get_purge_status` only read.
READ_WORDS = "get list search find read show describe view fetch count check preview lookup"
OPENING_WORDS = 2
OPENING_CHARACTERS = 24

_split = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])").split


def any_word(words: Iterable[str]) -> str:
    """A regular expression for any of the words in a name in snake case. Chinese and Japanese leave no gaps."""
    return "|".join(word if word >= "\u3000" else f"(^|_){word}(s|es)?(_|$)" for word in sorted(words))


def consequence_of(name: str, description: str | None, annotations: Mapping[str, Any] | None) -> Consequence | None:
    """`name` is without its server. MCP's annotations outweigh words, where a server gave them."""
    hints, words = annotations or {}, _words(name)
    is_marked_destructive = hints.get("destructiveHint") is True
    if hints.get("readOnlyHint") is True:
        return None
    is_one_read = words and words[0] in READ_WORDS.split() and "and" not in words
    if is_one_read and not is_marked_destructive:
        return None
    # The rest of a description often names what the tool does not do.
    text = "_".join(words + _words((description or "").strip()[:OPENING_CHARACTERS])[:OPENING_WORDS])
    named = (consequence for consequence, pattern in _PATTERNS.items() if pattern.search(text))
    return next(named, "destructive" if is_marked_destructive else None)


def is_pinned(spellings: Iterable[str], pinned: Iterable[str]) -> bool:
    """Whether any of a tool's names fits one of `[unused] pinned`."""
    return any(fnmatchcase(name.lower(), pin.lower()) for name in spellings for pin in pinned)


def _words(text: str) -> list[str]:
    return [word.lower() for word in _split(text) if word]


_PATTERNS = {consequence: re.compile(any_word(words.split())) for consequence, words in WORDS.items()}
