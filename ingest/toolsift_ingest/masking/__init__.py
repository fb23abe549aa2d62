"""Removes secrets from text before it is stored."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from toolsift_ingest.masking.mask import MASK

__all__ = ["MASK", "Masker", "MaskingSettings"]


class MaskingSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`[masking]` in toolsift.toml."""

    patterns: tuple[str, ...] = ()
    store_content: bool = True


class Masker:
    def __init__(self, settings: MaskingSettings) -> None:
        # Every command imports the settings, and only those that load need the compiled rules.
        from toolsift_ingest.masking.scanner import Scanner

        self.settings = settings
        self._scanner = Scanner(settings.patterns)
        self.label = lru_cache(4096)(self._label)

    def _label(self, text: str) -> str:
        """A name or an id, masked. The same few come again and again."""
        return self.mask_all([text])[0]

    def mask_all(self, texts: Sequence[str]) -> list[str]:
        """Each text with its secrets replaced by MASK. JSON stays JSON, and a text with no secret is unchanged."""
        encoded = self.mask_utf8([text.encode(errors="surrogatepass") for text in texts])
        return [data.decode(errors="surrogatepass") for data in encoded]

    def mask_utf8(self, texts: Sequence[bytes]) -> list[bytes]:
        masked = list(texts)
        for index in self._scanner.suspects(masked):
            text = masked[index].decode(errors="surrogatepass")
            masked[index] = self._scanner.mask(text).encode(errors="surrogatepass")
        return masked
