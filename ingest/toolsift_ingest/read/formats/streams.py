"""A streamed response, put back together as the body that the provider sends without streaming."""

import re
from typing import Any

from toolsift_ingest.read.formats.reader import Document
from toolsift_ingest.read.messages.values import first, mapping

_EVENT_DATA = re.compile(r"^data: ?(\{.*)", re.MULTILINE)


def join_stream(response: Any) -> Any:
    """`response` is server-sent events as text, or a list of chunks. Anything else is returned as it is."""
    chunks = _EVENT_DATA.findall(response) if isinstance(response, str) else response
    if not isinstance(chunks, list) or not chunks:
        return response
    events = [mapping(chunk) for chunk in chunks]
    if any(event.get("type") == "message_start" for event in events):
        return _join_anthropic(events)
    if any(str(event.get("type")).startswith("response.") for event in events):
        return _join_responses(events)
    if any("choices" in event for event in events):
        return _join_chat(events)
    if any("candidates" in event for event in events):
        return _join_gemini(events)
    if any("messageStart" in event or "contentBlockDelta" in event for event in events):
        return _join_converse(events)
    if any("event_type" in event and "interaction" in event for event in events):
        return _join_interaction(events)
    return response


def _latest(events: list[Document]) -> Document:
    return {key: value for event in events for key, value in event.items() if value}


def _join_anthropic(events: list[Document]) -> Document:
    message: Document = {}
    blocks: dict[Any, Document] = {}
    deltas: dict[tuple[Any, str], list[str]] = {}
    for event in events:
        kind, index, delta = event.get("type"), event.get("index"), mapping(event.get("delta"))
        if kind == "message_start":
            message = dict(event["message"])
        elif kind == "content_block_start":
            blocks[index] = dict(event["content_block"])
        elif kind == "message_delta":
            message["usage"] = _latest([mapping(message.get("usage")), mapping(event.get("usage"))])
            message["stop_reason"] = delta.get("stop_reason")
        for source, target in (("text", "text"), ("partial_json", "input")):
            if delta.get(source) and index in blocks:
                deltas.setdefault((index, target), []).append(delta[source])
    for (index, target), parts in deltas.items():
        blocks[index][target] = "".join(parts)
    return message | {"content": list(blocks.values())}


def _join_converse(events: list[Document]) -> Document:
    calls: dict[Any, Document] = {}
    texts = []
    for event in events:
        block = mapping(first(event, "contentBlockStart", "contentBlockDelta"))
        part = mapping(first(block, "start", "delta"))
        texts.append(part.get("text") or "")
        if use := mapping(part.get("toolUse")):
            call = calls.setdefault(block.get("contentBlockIndex"), {"input": ""})
            call |= use | {"input": call["input"] + (use.get("input") or "")}
    content = [{"text": "".join(texts)}, *({"toolUse": call} for call in calls.values())]
    ending = _latest([mapping(first(event, "messageStop", "metadata")) for event in events])
    return ending | {"output": {"message": {"role": "assistant", "content": content}}}


def _join_interaction(events: list[Document]) -> Document:
    steps: dict[Any, Document] = {}
    deltas: dict[Any, list[Document]] = {}
    for event in events:
        if "step" in event:
            steps[event.get("index")] = dict(event["step"])
        elif "delta" in event:
            deltas.setdefault(event.get("index"), []).append(mapping(event["delta"]))
    for index, step in steps.items():
        parts = deltas.get(index, [])
        if step.get("type") == "model_output":
            texts = (mapping(part).get("text") or "" for part in [*(step.get("content") or ()), *parts])
            step["content"] = "".join(texts)
        elif arguments := "".join(
            part.get("arguments") or "" for part in parts if part.get("type") == "arguments_delta"
        ):
            step["arguments"] = arguments
        else:
            step |= _latest(parts) | {"type": step.get("type")}
    interaction = {"object": "interaction", "status": None} | _latest([mapping(e.get("interaction")) for e in events])
    return interaction | {"steps": interaction.get("steps") or list(steps.values())}


def _join_responses(events: list[Document]) -> Document:
    response = _latest([mapping(event.get("response")) for event in events])
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    return response | {"output": response.get("output") or items}


def _join_chat(events: list[Document]) -> Document:
    choices = [choice for event in events for choice in event.get("choices") or () if not choice.get("index")]
    deltas = [mapping(choice.get("delta")) for choice in choices]
    calls: list[list[Document]] = []
    open_calls: dict[Any, list[Document]] = {}
    for part in (part for delta in deltas for part in delta.get("tool_calls") or ()):
        parts = open_calls.get(part.get("index"))
        # Some providers give every call the index 0, and only a new id tells that one starts.
        if parts is None or part.get("id") not in (None, "", parts[0].get("id")):
            parts = open_calls[part.get("index")] = []
            calls.append(parts)
        parts.append(part)
    message = {
        "role": "assistant",
        "content": "".join(delta["content"] for delta in deltas if isinstance(delta.get("content"), str)),
        "tool_calls": [_join_call(parts) for parts in calls],
    }
    return _latest(events) | {"choices": [{"message": message, "finish_reason": _latest(choices).get("finish_reason")}]}


def _join_call(parts: list[Document]) -> Document:
    functions = [mapping(part.get("function")) for part in parts]
    arguments = "".join(function.get("arguments") or "" for function in functions)
    return _latest(parts) | {"function": _latest(functions) | {"arguments": arguments}}


def _join_gemini(events: list[Document]) -> Document:
    contents = (mapping(candidate.get("content")) for event in events for candidate in event.get("candidates", [])[:1])
    parts = [part for content in contents for part in content.get("parts") or () if not part.get("thought")]
    text = "".join(part.get("text") or "" for part in parts)
    joined = ([{"text": text}] if text else []) + [part for part in parts if not part.get("text")]
    return _latest(events) | {"candidates": [{"content": {"role": "model", "parts": joined}}]}
