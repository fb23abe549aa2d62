"""The attributes that label a span, whichever library wrote them."""

import re
from functools import lru_cache
from typing import Any

from toolsift_ingest.read.dialects.dialect import text_of
from toolsift_ingest.read.messages.values import first, mapping
from toolsift_ingest.records import Observation

# Where a library lets the application name its own metadata, these are the names that people choose.
_CONVERSATION_NAMES = tuple(
    noun + suffix for noun in ("conversation", "session", "thread", "chat") for suffix in ("_id", "Id", "ID")
)
_METADATA_PREFIXES = (
    "traceloop.association.properties.",
    "ai.telemetry.metadata.",
    "ai.settings.context.",
    "langfuse.trace.metadata.",
    "langfuse.observation.metadata.",
    "langsmith.metadata.",
    "metadata.",
)

# A field of an observation and its attributes, the surest first. `mcp.session.id` names a connection and `thread.id`
# a thread of the process, so neither is a conversation.
LABEL_KEYS: dict[str, tuple[str, ...]] = {
    "conversation_id": (
        "gen_ai.conversation.id",
        "session.id",
        "langfuse.session.id",
        "gcp.vertex.agent.session_id",
        "mlflow.trace.session",
        "gen_ai.thread.id",
        "conversation.id",
        *(prefix + name for prefix in _METADATA_PREFIXES for name in _CONVERSATION_NAMES),
        "conversation_id",
        "session_id",
    ),
    "agent": (
        "gen_ai.agent.name",
        "agent.name",
        "agent_name",
        "ai.telemetry.functionId",
        *(prefix + "lc_agent_name" for prefix in _METADATA_PREFIXES),
    ),
    "flow": ("gen_ai.workflow.name", "traceloop.workflow.name", "langfuse.trace.name"),
    "environment": ("deployment.environment.name", "deployment.environment", "langfuse.environment"),
    "service_version": ("service.version", "langfuse.release"),
}

# Frameworks that put their own name where the provider's belongs.
_FRAMEWORKS = frozenset({"gcp.vertex.agent", "strands-agents", "langchain", "langgraph", "crewai", "autogen", "_other"})
_API_SUFFIX = re.compile(r"\.(chat|responses|messages|completion|generative-ai)$")  # The AI SDK's `openai.chat`.


def read_metadata(value: Any, seen: Observation) -> None:
    """LangChain's run metadata, which OpenInference and MLflow keep as one JSON attribute."""
    if value is None or (seen.conversation_id and isinstance(value, str) and "lc_agent_name" not in value):
        return
    metadata = mapping(value)
    seen.conversation_id = seen.conversation_id or text_of(first(metadata, *_CONVERSATION_NAMES))
    seen.agent = seen.agent or text_of(metadata.get("lc_agent_name"))


@lru_cache(maxsize=256)
def name_provider(provider: str, source: str) -> str | None:
    provider = provider.lower()
    if provider in _FRAMEWORKS or (source == "adk" and provider == "gemini"):  # ADK 1 says so of every model.
        return None
    return _API_SUFFIX.sub("", provider)
