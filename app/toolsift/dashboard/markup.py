"""Pieces of HTML. All are built with `html`, which escapes whatever is not itself one of these pieces."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from markupsafe import Markup, escape

from toolsift.api.browse import PREVIEW_CHARACTERS
from toolsift.charts.style import colour_of
from toolsift.dashboard.address import link
from toolsift.dashboard.highlight import searched
from toolsift.plain_text import for_terminal
from toolsift.wording import outcome_of, title_of

NOTHING = Markup('<span class="muted">–</span>')
FIELDS_SHOWN = 6
ITEMS_SHOWN = 3
VALUE_CHARACTERS = 160
PROSE_CHARACTERS = 500
PROSE_LINES = 6
WHOLE_CHARACTERS = 20_000


def html(template: str, *values: Any) -> Markup:
    """Fill a template that is written in the code. Trace text goes in `values`, never in the template."""
    return Markup(template).format(*map(_inert, values))


def joined(pieces: Iterable[Any], between: str = "") -> Markup:
    return Markup(between).join(_inert(piece) for piece in pieces if piece)


def _inert(value: Any) -> Any:
    if isinstance(value, str) and not isinstance(value, Markup):
        return escape(for_terminal(value.replace("\r\n", "\n")))
    return value


def anchor(content: Any, address: str | None) -> Markup:
    return html('<a href="{}">{}</a>', address, content) if address else html("{}", content)


def name(text: str) -> Markup:
    """An identifier. A long one may break after a separator, or anywhere if it has none."""
    text = cut(text, 120)
    pieces = [text[start : start + 40] for start in range(0, len(text), 40)]
    return html('<span class="name">{}</span>', joined(pieces, "<wbr>").replace("/", Markup("/<wbr>")))


def short_id(text: str) -> Markup:
    """Ids differ at their start or at their end, so a long one hides its middle. Copying it gives the whole."""
    shown = html('{}<span class="elided">{}</span>{}', text[:8], text[8:-8], text[-8:]) if len(text) > 17 else text
    return html('<span class="name brief" title="{}">{}</span>', text, shown)


def tool_link(tool_id: str | None) -> Markup:
    return anchor(name(tool_id), link("tool", tool=tool_id)) if tool_id else NOTHING


def tool_links(tool_ids: Iterable[str], between: str = ", ") -> Markup:
    return joined(map(tool_link, tool_ids), between)


def badge(value: str) -> Markup:
    return html('<span class="ts-badge" style="--tone:{}">{}</span>', colour_of(value), title_of(value))


def outcome_badge(call: Mapping[str, Any]) -> Markup:
    """From a row of `calls` or `timeline`."""
    return badge(outcome_of(call))


def small(content: Any) -> Markup:
    return html("<small>{}</small>", content) if content else Markup()


def with_code(sentence: str) -> Markup:
    """A sentence from the API, which puts names and commands in backticks."""
    parts = sentence.split("`")
    if isinstance(sentence, Markup) or len(parts) % 2 == 0:
        return html("{}", sentence)
    return joined(html("<code>{}</code>", part) if place % 2 else part for place, part in enumerate(parts))


def callout(content: Any, tone: str) -> Markup:
    return html('<div class="ts-note" style="--tone:{}">{}</div>', colour_of(tone), content)


def card(*parts: Any) -> Markup:
    return html('<div class="ts-card">{}</div>', joined(html("<div>{}</div>", part) for part in parts if part))


def fields(values: Mapping[Any, Any]) -> Markup:
    rows = (html("<dt>{}</dt><dd>{}</dd>", label, value) for label, value in values.items() if value is not None)
    return html('<dl class="ts-fields">{}</dl>', joined(rows))


def folded(summary: str, content: Any) -> Markup:
    return html("<details><summary>{}</summary>{}</details>", summary, content)


def preformatted(text: str) -> Markup:
    rest = f"\n… and {len(text) - WHOLE_CHARACTERS:,} more characters, which the download holds"
    return html("<pre>{}</pre>", text[:WHOLE_CHARACTERS] + rest if len(text) > WHOLE_CHARACTERS else text)


def cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1] + "…"


def prose(text: str) -> Markup:
    """The opening of a text, with the rest folded away."""
    if len(text) < 2 * PROSE_CHARACTERS and text.count("\n") < 2 * PROSE_LINES:
        return html('<div class="ts-prose">{}</div>', text.strip())
    opening = cut("\n".join(text.strip().split("\n", PROSE_LINES)[:PROSE_LINES]), PROSE_CHARACTERS)
    whole = folded(f"All {len(text):,} characters", preformatted(text))
    return html('<div class="ts-prose">{}</div>{}', opening, whole)


def payload(text: str | None) -> Markup:
    """Arguments or a result: an object as its fields, with the JSON itself folded away."""
    if text is None:
        return html('<span class="muted">Not recorded</span>')
    value = _parsed(text)
    if not value or not isinstance(value, dict | list):
        return prose(text) if text.strip() else html('<span class="muted">Empty</span>')
    entries = list(value.items() if isinstance(value, dict) else enumerate(value, 1))
    most = FIELDS_SHOWN if isinstance(value, dict) else ITEMS_SHOWN
    shown = {cut(str(key), 60): cut(_in_words(item), VALUE_CHARACTERS) for key, item in entries[:most]}
    more = f"{len(entries) - most:,} more, as JSON" if len(entries) > most else "JSON"
    return fields(shown) + folded(more, preformatted(msgspec.json.format(text)))


def glimpse(text: str | None, characters: int = 110) -> Markup:
    """Arguments or a result in a line, for a table's cell. It shows what a search found, however far in."""
    if text is None:
        return NOTHING
    value = _parsed(text)
    if value is None and len(text) == PREVIEW_CHARACTERS and text.startswith(("{", "[")):  # JSON that was cut short.
        value = text.lstrip("{[").replace('"', "")
    words = " ".join(_in_words(text if value is None else value).split())
    pattern = searched()
    if pattern and not pattern.search(words[: characters - 1]) and (found := pattern.search(text)):
        start = max(found.start() - characters // 4, 0)
        words, characters = "…" * bool(start) + text[start:], max(characters, found.end() - start + 10)
    return html("{}", cut(words, characters))


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


def _in_words(value: Any, depth: int = 0) -> str:
    """JSON without its quotes and outer brackets."""
    if not isinstance(value, dict | list) or not value:
        return value if isinstance(value, str) and value else msgspec.json.encode(value).decode()
    if depth > 2:
        return "…"
    if isinstance(value, dict):
        words = ", ".join(f"{key}: {_in_words(item, depth + 1)}" for key, item in list(value.items())[:30])
        return f"({words})" if depth else words
    words = ", ".join(_in_words(item, depth + 1) for item in value[:30])
    return f"[{words}]" if depth else words
