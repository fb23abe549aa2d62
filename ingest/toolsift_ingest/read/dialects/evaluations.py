"""The GenAI convention's result of an evaluation: a log event, an event on a span, or a span of its own."""

from typing import Any

from toolsift_ingest.read.dialects.dialect import text_of
from toolsift_ingest.read.messages.scores import read_score
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Observation

EVALUATION_NAME = "gen_ai.evaluation.name"


def read_evaluations(span: Span, source: str, conversation_id: str | None) -> list[Observation]:
    """A score record for each. It is about the span's trace, unless it names a response."""
    scores: list[Observation] = []
    for attributes in (span.attributes, *(event.attributes for event in span.events)):
        if EVALUATION_NAME in attributes:
            scores += _read_evaluation(span, attributes, source, conversation_id)
    return scores


def _read_evaluation(
    span: Span, attributes: dict[str, Any], source: str, conversation_id: str | None
) -> list[Observation]:
    get = attributes.get
    name, response_id = text_of(get(EVALUATION_NAME)), text_of(get("gen_ai.response.id"))
    return read_score(
        source,
        " ".join(map(str, ("score", span.trace_id, span.span_id, span.started_ns, conversation_id, response_id, name))),
        name,
        get("gen_ai.evaluation.score.label"),
        get("gen_ai.evaluation.score.value"),
        conversation_id=text_of(get("gen_ai.conversation.id")) or conversation_id,
        trace_id=span.trace_id,
        response_id=response_id,
        time_ns=span.ended_ns or span.started_ns,
    )
