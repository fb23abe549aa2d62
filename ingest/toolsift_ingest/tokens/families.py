"""What each provider adds around a prompt's text, and how its tokenizer compares with o200k_base."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple


class Family(NamedTuple):
    """Models that render and tokenise a tool definition alike. docs/spend.md says where the constants come from."""

    name: str
    style: Literal["typescript", "json", "declaration", "lean declaration", "words"]
    text_scale: float  # Its tokens for each o200k_base token.
    per_definition: int  # Tokens of the marks around each.
    per_message: int
    per_call: int
    per_result: int
    per_request: int


FAMILIES = {
    family.name: family
    for family in (
        Family("openai", "typescript", 1.0, 0, 4, 8, 8, 3),
        Family("anthropic", "json", 1.15, 2, 3, 32, 22, 4),
        Family("anthropic-4.7", "json", 1.5, 2, 3, 28, 14, 4),  # The tokenizer that came with Claude Opus 4.7.
        Family("google", "lean declaration", 1.05, 0, 1, 6, 8, 0),
        Family("google-2.5", "declaration", 1.0, 0, 1, 6, 8, 0),
        Family("google-2.0", "words", 1.0, 0, 0, 0, 2, 0),
        Family("generic", "json", 1.0, 8, 4, 12, 8, 3),  # Open models' chat templates print each tool as JSON.
    )
}

# The first pattern found in a model's name gives its family and the tokens of the instructions that a provider adds
# once to a request that has tools. Claude's are those that Anthropic publishes for `tool_choice: auto`.
MODELS = (
    (r"claude-3-opus", "anthropic", 530),
    (r"claude-3-sonnet", "anthropic", 159),
    (r"claude-3-(5-)?haiku", "anthropic", 264),
    (r"claude-3-[57]-sonnet", "anthropic", 346),
    (r"(opus|sonnet|haiku)-4-[56]\b|4-[56]-(opus|sonnet|haiku)", "anthropic", 496),
    (r"(opus|sonnet)-4(?!-[7-9]\b)|claude-4-(1-)?(opus|sonnet)", "anthropic", 313),
    (r"opus-4-7", "anthropic-4.7", 675),
    (r"sonnet-5", "anthropic-4.7", 354),
    (r"opus-4-[89]|claude-[a-z]+-[5-9]\b|claude-(fable|mythos)", "anthropic-4.7", 290),
    (r"claude|anthropic|\b(opus|sonnet|haiku)\b", "anthropic", 496),
    (r"gemini-(1-|2-0)", "google-2.0", 0),
    (r"gemini-2-5", "google-2.5", 0),
    (r"gemini", "google", 0),
    (r"gpt-[5-9].* openai-chat$", "openai", 96),  # Chat Completions adds a paragraph that the Responses API does not.
    (r"gpt|codex|\bo[1-9]\b", "openai", 13),
)
MAX_NAME_CHARACTERS = 300
PROVIDERS = (("anthropic", "claude"), ("gemini", "gemini"), ("google", "gemini"), ("gcp", "gemini"), ("openai", "gpt"))


def family_of(model: str | None, provider: str | None = None) -> Family:
    """The model's name decides, since one provider's API often serves another's models."""
    return _look_up(model, provider)[0]


def preamble_tokens(model: str | None, provider: str | None = None) -> int:
    """Paid once by a request that has any tool, so deleting one tool does not save it."""
    return _look_up(model, provider)[1]


@lru_cache(maxsize=1024)
def _look_up(model: str | None, provider: str | None) -> tuple[Family, int]:
    name = model or next((stand_in for part, stand_in in PROVIDERS if part in (provider or "").lower()), "")
    api = " openai-chat" if provider == "openai.chat" else ""
    name = re.sub(r"[._ ]", "-", name[-MAX_NAME_CHARACTERS:].lower()) + api
    for pattern, family, preamble in MODELS:
        if re.search(pattern, name):
            return FAMILIES[family], preamble
    return FAMILIES["generic"], 0
