"""The three APIs that a run can speak: how each takes a case and a menu, what it refuses, and how it answers."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from toolsift.evals.cases import PastCall, Turn

Json = dict[str, Any]
NO_OUTPUT = "(no output)"  # Stands for an empty result, which some servers refuse.


class Function(NamedTuple):
    name: str
    description: str
    schema: Json


class Reply(NamedTuple):
    """Of several calls in one reply, the first counts."""

    name: str | None
    arguments: Any
    text: str
    cut_by: str | None  # Why it ended before the model had finished.
    input_tokens: int | None
    output_tokens: int | None


class Api:
    """The SDKs do not validate replies: a gateway's error page with status 200 would pass for a model's silence."""

    title: ClassVar[str]
    path: ClassVar[str]
    reserved: ClassVar[tuple[str, ...]]  # Fields of the request that the eval sets.
    sdk: ClassVar[str] = "openai"  # Also the name of the extra, and of its maker's family of models.
    client: ClassVar[str] = "AsyncOpenAI"
    url: ClassVar[str] = "https://api.openai.com/v1"
    url_variable: ClassVar[str] = "OPENAI_BASE_URL"
    key_variable: ClassVar[str] = "OPENAI_API_KEY"

    def body(self, system: str | None, turns: Sequence[Turn], functions: Sequence[Function]) -> Json:
        raise NotImplementedError

    def reply(self, content: bytes) -> Reply:
        """Raises ValueError for anything that is not this API's reply."""
        raise NotImplementedError

    def refusals(self, functions: Sequence[Function]) -> Iterator[str]:
        """Why its maker's own service would refuse a menu."""
        yield from ()


def _with_ids(turns: Sequence[Turn]) -> Iterator[tuple[Turn, dict[str, PastCall]]]:
    """Nine letters and digits: the strictest form that a server asks of an id."""
    numbers = count(1)
    return ((turn, {f"call{next(numbers):05}": call for call in turn.calls}) for turn in turns)


def _top_level_combinations(functions: Sequence[Function]) -> Iterator[str]:
    for function in functions:
        for keyword in {"oneOf", "anyOf", "allOf"}.intersection(function.schema):
            yield f"the schema of {function.name} has {keyword} at its top level. Move it into a parameter"


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None


class _Part(Struct):
    """A block of a message, an item of a response, or a tool call."""

    type: str | None = None
    name: str | None = None
    arguments: Any = None
    input: Any = None
    text: str | None = None
    refusal: Any = None
    content: "str | list[_Part] | None" = None
    function: "_Part | None" = None
    tool_calls: "list[_Part] | None" = None

    @property
    def words(self) -> str:
        inner = "".join(part.words for part in self.content) if isinstance(self.content, list) else self.content
        return inner or self.text or str(self.refusal or "")


class ChatCompletions(Api):
    title, path, reserved = "Chat Completions", "/chat/completions", ("messages", "functions", "n")
    MAX_TOOLS = 128

    class _Choice(Struct):
        message: _Part
        finish_reason: str | None = None

    class _Completion(Struct):
        choices: "list[ChatCompletions._Choice]"
        usage: _Usage | None = None

    def body(self, system: str | None, turns: Sequence[Turn], functions: Sequence[Function]) -> Json:
        messages: list[Json] = [{"role": "system", "content": system}] if system else []
        for turn, calls in _with_ids(turns):
            asked = [
                {"id": key, "type": "function", "function": {"name": call.tool, "arguments": call.arguments_text}}
                for key, call in calls.items()
            ]
            messages.append({"role": turn.role, "content": turn.content} | ({"tool_calls": asked} if asked else {}))
            messages += [
                {"role": "tool", "tool_call_id": key, "content": call.result or NO_OUTPUT}
                for key, call in calls.items()
            ]
        tools = [
            {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}
            for name, description, schema in functions
        ]
        return {"messages": messages, "tools": tools}

    def reply(self, content: bytes) -> Reply:
        completion = msgspec.json.decode(content, type=self._Completion)
        choice, *_ = completion.choices
        call = choice.message.tool_calls[0].function if choice.message.tool_calls else None
        ending, usage = choice.finish_reason, completion.usage or _Usage()
        if call is None and ending == "tool_calls":
            raise ValueError("it says that it calls a tool, and holds no call")
        cut_by = ending if ending in ("length", "content_filter", "error") else None
        name, arguments = (call.name, call.arguments) if call else (None, None)
        return Reply(name, arguments, choice.message.words, cut_by, usage.prompt_tokens, usage.completion_tokens)

    def refusals(self, functions: Sequence[Function]) -> Iterator[str]:
        if len(functions) > self.MAX_TOOLS:
            yield f"it has {len(functions):,} tools, of {self.MAX_TOOLS} allowed. Offer fewer, or try --api responses"
        yield from _top_level_combinations(functions)


class Responses(Api):
    title, path, reserved = "Responses", "/responses", ("input", "instructions", "background")

    class _Response(Struct):
        output: list[_Part]
        status: str | None = None
        incomplete_details: Json | None = None
        error: Json | None = None
        usage: _Usage | None = None

    def body(self, system: str | None, turns: Sequence[Turn], functions: Sequence[Function]) -> Json:
        items: list[Json] = []
        for turn, calls in _with_ids(turns):
            items += [{"role": turn.role, "content": turn.content}] if turn.content else []
            items += [
                {"type": "function_call", "call_id": key, "name": call.tool, "arguments": call.arguments_text}
                for key, call in calls.items()
            ]
            items += [
                {"type": "function_call_output", "call_id": key, "output": call.result or NO_OUTPUT}
                for key, call in calls.items()
            ]
        # Left to its defaults, the service would keep the text, and would make every parameter required.
        tools = [
            {"type": "function", "name": name, "description": description, "parameters": schema, "strict": False}
            for name, description, schema in functions
        ]
        return {"input": items, "tools": tools, "store": False} | ({"instructions": system} if system else {})

    def reply(self, content: bytes) -> Reply:
        response = msgspec.json.decode(content, type=self._Response)
        call = next((item for item in response.output if item.type == "function_call"), _Part())
        text = "".join(item.words for item in response.output if item.type == "message")
        usage = response.usage or _Usage()
        reason = (response.incomplete_details or {}).get("reason") or (response.error or {}).get("code")
        cut_by = None if response.status in (None, "completed") else str(reason or response.status)
        return Reply(call.name, call.arguments, text, cut_by, usage.input_tokens, usage.output_tokens)

    def refusals(self, functions: Sequence[Function]) -> Iterator[str]:
        return _top_level_combinations(functions)


class Messages(Api):
    title, path, reserved = "Messages", "/v1/messages", ("messages", "system")
    sdk, client, url = "anthropic", "AsyncAnthropic", "https://api.anthropic.com"
    url_variable, key_variable = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    MAX_TOKENS = 4096  # The API asks for a limit. `--param max_tokens=N` replaces it.
    PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")

    class _Message(Struct):
        content: list[_Part]
        stop_reason: str
        usage: _Usage

    def body(self, system: str | None, turns: Sequence[Turn], functions: Sequence[Function]) -> Json:
        messages: list[Json] = []  # The service joins turns of one role that follow each other.
        for turn, calls in _with_ids(turns):
            blocks: list[Json] = [{"type": "text", "text": turn.content}] if turn.content else []
            for key, call in calls.items():
                given = call.arguments if isinstance(call.arguments, dict) else {"input": call.arguments}
                blocks.append({"type": "tool_use", "id": key, "name": call.tool, "input": given})
            results = [
                {"type": "tool_result", "tool_use_id": key, "content": call.result or NO_OUTPUT}
                for key, call in calls.items()
            ]
            messages += [
                {"role": role, "content": part} for role, part in ((turn.role, blocks), ("user", results)) if part
            ]
        tools = [{"name": name, "description": text, "input_schema": schema} for name, text, schema in functions]
        body = {"messages": messages, "tools": tools, "max_tokens": self.MAX_TOKENS}
        return body | ({"system": system} if system else {})

    def reply(self, content: bytes) -> Reply:
        message = msgspec.json.decode(content, type=self._Message)
        usage, ending = message.usage, message.stop_reason
        call = next((block for block in message.content if block.type == "tool_use"), _Part())
        if ending not in ("end_turn", "stop_sequence", "tool_use"):
            call = _Part()  # A call that was cut still holds an object, with what had been written so far.
        elif call.name or ending != "tool_use":
            ending = ""
        text = "".join(block.words for block in message.content if block.type == "text")
        read = sum(filter(None, (usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens)))
        return Reply(call.name, call.input, text, ending or None, read, usage.output_tokens)

    def refusals(self, functions: Sequence[Function]) -> Iterator[str]:
        yield from _top_level_combinations(functions)
        for function in functions:
            for name in function.schema.get("properties") or ():
                if not self.PARAMETER_NAME.fullmatch(name):
                    yield f"{function.name} has a parameter {name!r}. Name it with up to 64 letters, digits, _, . and -"


APIS: dict[str, Api] = {"chat": ChatCompletions(), "responses": Responses(), "messages": Messages()}


def usual_api(model: str, has_own_server: bool) -> str:
    """Most servers speak Chat Completions. OpenAI's newer models need Responses to use tools."""
    if has_own_server:
        return "chat"
    if model.startswith("claude"):
        return "messages"
    return "chat" if model.removeprefix("ft:").startswith(("gpt-3", "gpt-4")) else "responses"
