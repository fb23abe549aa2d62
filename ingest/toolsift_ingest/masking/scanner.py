"""Finds the few texts that may hold a secret in one pass over them all, then masks those one by one."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import re2

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MASK, named, rules
from toolsift_ingest.masking.named import Secrecy, is_secret, secrecy_of

TEXTS_PER_PASS = 256
# An ASCII letter, digit or mark written as a JSON escape could hide a hint. Go escapes & < > in all its JSON.
ESCAPED_ASCII = r"\\u00(?:2[^6]|3[^cCeE]|[4-7])"
ANCHOR = re.compile(r"(?<![\[\\])\^|(?<!\\)\$|\\[Az]")
JSON_START = re.compile(r'\s*+[\[{"]')
BUILT_IN_HINTS = (*(rule.hint for rule in rules.RULES.values()), named.HINT, ESCAPED_ASCII)


@cache
def _compile(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern.encode(), options)


def _any_of(patterns: Sequence[str]) -> Any:
    return _compile("|".join(f"(?:{pattern})" for pattern in patterns))


def _users_pattern(pattern: str) -> Any:
    try:
        compiled = _compile(pattern)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ToolsiftError(
            f"[masking] pattern '{pattern}' is not valid: {cause}. Use RE2 syntax, which has no lookaround or "
            "backreferences; a group (...) limits what is masked."
        ) from error
    if compiled.search(b""):
        raise ToolsiftError(f"[masking] pattern '{pattern}' matches empty text. Make it need at least one character.")
    return compiled


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _is_credential(header: str) -> bool:
    found = _compile(rules.RULES["authorization header"].pattern).search(_utf8(f"Authorization: {header}"))
    return found is not None and is_secret("", found[found.lastindex].decode(errors="replace"), Secrecy.ALWAYS)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a repeated key would hide its first value")
    return members


class Scanner:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._own = [_users_pattern(pattern) for pattern in patterns]
        self._built_in = _any_of(BUILT_IN_HINTS)
        self._rules = [(_compile(rule.hint), rule.pattern) for rule in rules.RULES.values()]
        # A user's pattern is meant for decoded strings, which escapes and anchors make differ from the JSON text.
        self._hints = [self._built_in, _compile(r"\\"), *self._own] if patterns else [self._built_in]
        self._reads_every_text = any(map(ANCHOR.search, patterns))

    def suspects(self, texts: Sequence[bytes]) -> list[int]:
        """The indexes of the texts that hold a hint."""
        if self._reads_every_text:
            return list(range(len(texts)))
        found: set[int] = set()
        for first in range(0, len(texts), TEXTS_PER_PASS):
            encoded = texts[first : first + TEXTS_PER_PASS]
            joined, starts = b"\n".join(encoded), None
            for hint in self._hints:
                position = 0
                while position < len(joined) and (match := hint.search(joined, position)):
                    starts = starts or list(accumulate((len(text) + 1 for text in encoded), initial=0))
                    index = bisect_right(starts, match.start()) - 1
                    found.add(first + index)
                    position = starts[index + 1]
        return list(found)

    def mask(self, text: str) -> str:
        """JSON is masked value by value, so no rule can break it and strings inside it are read without escapes."""
        if JSON_START.match(text):
            try:
                value = json.loads(text, object_pairs_hook=_object, strict=False)
                masked = self._value(value, "", Secrecy.NONE)
                if masked == value:
                    return text
                spelt = json.dumps(masked, ensure_ascii=False, separators=(",", ":"))
                return spelt.encode("utf-8", "backslashreplace").decode()
            except (ValueError, RecursionError):
                pass
        return self._plain(text)

    def _value(self, value: Any, name: str, secrecy: Secrecy) -> Any:
        if isinstance(value, str):
            return MASK if is_secret(name, value, secrecy) else self._string(value)
        if isinstance(value, dict):
            return {self._string(key): self._member(value, key, name, secrecy) for key in value}
        if isinstance(value, list):
            return [self._element(value, index, name, secrecy) for index in range(len(value))]
        if type(value) is int and ((secrecy is Secrecy.ALWAYS and abs(value) >= 100) or self._is_users(str(value))):
            return MASK
        return value

    def _member(self, members: dict[str, Any], key: str, parent: str, inherited: Secrecy) -> Any:
        value, name, secrecy = members[key], key, secrecy_of(key)
        if key.lower() in rules.VALUE_KEYS:
            labels = [label for naming in rules.NAMING_KEYS if isinstance(label := members.get(naming), str)]
            secrecy, name = max([(inherited, parent), *((secrecy_of(label), label) for label in labels)])
        elif inherited and not secrecy and not key.lower().endswith(("id", "name", "arn", "type", "title", "ref")):
            secrecy = Secrecy.IF_RANDOM
        masked = self._value(value, name, secrecy)
        if self._own and masked == value and type(value) in (str, int) and not self._is_users(key):
            # A user's pattern may name the key too, as in "ssn": "...".
            spelt = json.dumps(key, ensure_ascii=False), json.dumps(value, ensure_ascii=False)
            if self._is_users(":".join(spelt)) or self._is_users(": ".join(spelt)):
                return MASK
        return masked

    def _element(self, values: list[Any], index: int, name: str, secrecy: Secrecy) -> Any:
        value, before = values[index], values[index - 1] if index else None
        if not isinstance(value, str):
            return self._value(value, name, secrecy)
        if " " in value or value.isalpha():
            # Validation errors are lists of sentences under the field's name.
            secrecy = min(secrecy, Secrecy.IF_RANDOM)
        if isinstance(before, str) and " " not in before and not value.startswith("-"):
            if before.startswith("--") and "=" not in before:
                name, secrecy = before, secrecy_of(before)
            elif len(values) == 2 and before.lower().endswith("authorization") and _is_credential(value):
                return MASK
            elif len(values) == 2 and not secrecy:
                # ["password", "email"] may be two columns, but no column is spelt as a header is.
                name, secrecy = before, min(secrecy_of(before), Secrecy.ALWAYS if "-" in before else Secrecy.IF_RANDOM)
        return self._value(value, name, secrecy)

    def _string(self, text: str) -> str:
        if self._own or (len(text) > 6 and self._built_in.search(_utf8(text))):
            return self.mask(text)
        return text

    def _is_users(self, text: str) -> bool:
        return any(pattern.search(_utf8(text)) for pattern in self._own)

    def _plain(self, text: str) -> str:
        encoded = _utf8(text)
        pieces, position = [], 0
        for start, end in sorted(self._spans(encoded)):
            if start >= position:
                pieces += [encoded[position:start], MASK.encode()]
            position = max(position, end)
        return b"".join([*pieces, encoded[position:]]).decode("utf-8", "surrogatepass") if pieces else text

    def _spans(self, text: bytes) -> Iterator[tuple[int, int]]:
        for pattern in self._own:
            for match in pattern.finditer(text):
                groups = [span for group in range(pattern.groups) if (span := match.span(group + 1))[0] >= 0]
                yield from (span for span in groups or [match.span()] if span[0] < span[1])
        if not self._built_in.search(text):
            return
        yield from named.named_spans(text)
        for hint, source in self._rules:
            for match in _compile(source).finditer(text) if hint.search(text) else ():
                if is_secret("", match[match.lastindex].decode(errors="replace"), Secrecy.ALWAYS):
                    yield match.span(match.lastindex)
