"""What a tool definition, and a whole menu, add to a request."""

from collections.abc import Iterable

from toolsift_ingest.records import Definition
from toolsift_ingest.tokens.count import count_tokens
from toolsift_ingest.tokens.families import Family, family_of, preamble_tokens
from toolsift_ingest.tokens.rendering import STYLES, subschemas


def definition_tokens(definition: Definition, family: Family) -> int | None:
    """Tokens of a definition while it is in the prompt. None where only its name is known, or the provider wrote it."""
    if definition.is_hosted or (definition.description is None and definition.schema is None):
        return None
    return round(count_tokens(STYLES[family.style](definition)) * family.text_scale) + family.per_definition


def prose_tokens(definition: Definition, family: Family) -> int:
    """The part of `definition_tokens` that is descriptions, of the tool and its parameters. The rest is structure."""
    texts = [definition.description, *(schema.get("description") for schema in subschemas(definition.schema))]
    return round(sum(count_tokens(text) for text in texts if isinstance(text, str)) * family.text_scale)


def menu_tokens(definitions: Iterable[Definition], model: str | None, provider: str | None = None) -> int:
    """The definitions that are not deferred, and the provider's tool preamble. Those of unknown size add nothing."""
    family = family_of(model, provider)
    sizes = [definition_tokens(definition, family) or 0 for definition in definitions if not definition.is_deferred]
    return sum(sizes) + preamble_tokens(model, provider) if sizes else 0
