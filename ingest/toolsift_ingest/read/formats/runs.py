"""Steps that a trace platform keeps as a kind, an input and an output, each a whole value."""

from typing import Any

from toolsift_ingest.read.dialects import observe
from toolsift_ingest.read.messages.values import parse_json
from toolsift_ingest.read.python_text import parse_python
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation


def observe_run(source: str, span: Span, kind: str, inputs: Any, outputs: Any, metadata: dict[str, Any]) -> Observation:
    """`kind` is `llm`, `tool` or anything else. LangSmith's own spans have this shape, so their dialect reads it."""
    span.attributes |= {f"metadata.{key}": value for key, value in metadata.items() if isinstance(value, str | int)}
    span.attributes["langsmith.span.kind"] = kind
    if kind in ("llm", "tool"):
        span.attributes |= {"gen_ai.prompt": inputs, "gen_ai.completion": outputs}
    seen = observe(span)
    seen.source = source
    return seen


def unpack(value: Any) -> Any:
    """A table holds an object or a list as text: JSON, or the way Python prints it."""
    if not isinstance(value, str) or not value.startswith(("{", "[")):
        return value
    parsed = parse_json(value)
    return (parse_python(value) or value) if parsed is None else parsed


def unpack_object(value: Any) -> dict[str, Any]:
    value = unpack(value)
    return value if isinstance(value, dict) else {}
