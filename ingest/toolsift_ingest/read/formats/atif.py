"""The Agent Trajectory Interchange Format, as Harbor and other evaluation harnesses write it."""

from collections.abc import Iterator

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.formats.labels import content_key, read_keyword, read_repeated_menu
from toolsift_ingest.read.formats.reader import Document, Reader, Records
from toolsift_ingest.read.messages import read_arguments, read_messages, read_result
from toolsift_ingest.read.messages.usage import count_usage, read_count
from toolsift_ingest.read.messages.values import first, label, mapping
from toolsift_ingest.records import Item, Observation, Seen, Usage
from toolsift_ingest.times import parse_time

_ROLES = {"system": "system", "user": "user", "agent": "assistant"}


class Atif(Reader):
    name = "atif"

    def recognises(self, document: Document) -> bool:
        return "steps" in document and str(document.get("schema_version")).upper().startswith("ATIF")

    def read(self, document: Document) -> Records:
        steps = list(self._read_trajectory(document, None))
        for position, step in enumerate(steps):
            step.position = position
        started_ns = next((step.started_ns for step in steps if step.started_ns), None)
        name = label(first(document, "session_id", "trajectory_id"))
        agent = label(mapping(document.get("agent")).get("name"))
        key = content_key(document)
        transcript = Seen("transcript", self.name, key, conversation_id=name, agent=agent, steps=steps)
        transcript.started_ns = started_ns
        copied = (seen for step in document["steps"] if _is_copied(step) for seen in self._read_step(step))
        transcript.history = [item for seen in copied for item in seen.items]
        return [transcript]

    def _read_trajectory(self, trajectory: Document, thread: str | None) -> Iterator[Observation]:
        agent = mapping(trajectory.get("agent"))
        menu = read_repeated_menu(agent.get("tool_definitions"))
        for step in trajectory["steps"]:
            if _is_copied(step):
                continue
            started_ns = parse_time(step.get("timestamp"), self.options.timezone)
            for seen in self._read_step(step):
                seen.started_ns, seen.thread = started_ns, thread
                seen.agent, seen.service_version = label(agent.get("name")), label(agent.get("version"))
                if seen.kind == "request":
                    seen.model = label(step.get("model_name")) or label(agent.get("model_name"))
                    seen.menu = menu
                yield seen
        for index, subagent in enumerate(trajectory.get("subagent_trajectories") or ()):
            name = label(subagent.get("trajectory_id")) or str(index)
            yield from self._read_trajectory(subagent, f"{thread}/{name}" if thread else name)

    def _read_step(self, step: Document) -> Iterator[Observation]:
        source = read_keyword(step.get("source"))
        if source not in _ROLES:
            raise BadRecord("a step's source is not system, user or agent")
        items = read_messages({"role": _ROLES[source], "content": step.get("message")})
        calls = [
            Item(
                "call",
                read_arguments(call.get("arguments")),
                label(call.get("tool_call_id")),
                label(call["function_name"]),
            )
            for call in step.get("tool_calls") or ()
        ]
        if source == "agent" and step.get("llm_call_count") != 0:  # Zero is a step that code took, not a model.
            yield Seen("request", self.name, items=items + calls, usage=_read_metrics(mapping(step.get("metrics"))))
        elif items or calls:
            yield Seen("turn", self.name, items=items + calls)
        if results := _read_results(mapping(step.get("observation")).get("results") or [], calls):
            yield Seen("turn", self.name, items=results)


def _is_copied(step: Document) -> bool:
    """Made, and paid for, in the trajectory that this one continues."""
    return step.get("is_copied_context") is True


def _read_metrics(metrics: Document) -> Usage | None:
    return count_usage(
        read_count(metrics.get("prompt_tokens")),
        read_count(metrics.get("completion_tokens")),
        cache_read=read_count(metrics.get("cached_tokens")),
        cache_write=read_count(mapping(metrics.get("extra")).get("cache_creation_input_tokens")),
    )


def _read_results(results: list[Document], calls: list[Item]) -> list[Item]:
    """A result that names no call answers the call in its place, if each has one. Otherwise it is just text."""
    items = []
    for index, result in enumerate(results):
        call_id = label(result.get("source_call_id"))
        if call_id or len(results) == len(calls):
            has_failed = first(mapping(result.get("extra")), "is_error", "tool_result_is_error") is True
            items.append(
                read_result(result.get("content"), call_id=call_id or calls[index].call_id, is_error=has_failed)
            )
        elif result.get("content"):
            items += read_messages({"role": "system", "content": result["content"]})
    return items
