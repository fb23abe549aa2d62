"""What the dialects of a tool span say about its call, and the two items that come of it."""

from typing import Any

from msgspec import Struct, structs

from toolsift_ingest.errors import BadRecord
from toolsift_ingest.read.dialects.limits import find_length_limit
from toolsift_ingest.read.messages import read_arguments, read_result
from toolsift_ingest.read.messages.values import is_cut, label, parse_json
from toolsift_ingest.read.python_text import parse_python
from toolsift_ingest.read.spans import Span
from toolsift_ingest.records import Item, Observation

# Frameworks raise these to pause for approval or to hand over. The call has not failed, and has no result yet.
_INTERRUPTIONS = frozenset({"GraphInterrupt", "NodeInterrupt", "ParentCommand", "CallDeferred", "ApprovalRequired"})
# Reasons that only repeat that the call failed. An inner span or the next request often has the real one.
_EMPTY_REASONS = frozenset({"tool_error", "_other", "error", "exception", "toolerror", "toolretryerror", "true"})
_TRACEBACK = "Traceback (most recent call last)"


class Call(Struct, gc=False):
    """`arguments` and `result` are as recorded; `write_to` parses them."""

    span: Span
    tool: str | None = None
    call_id: str | None = None
    arguments: Any = None
    result: Any = None
    server: str | None = None
    is_error: bool = False
    reason: str | None = None
    # The arguments are the function's, as a framework saw them: text is then a value, not the model's bad JSON.
    has_bound_arguments: bool = False

    def offer(self, tool: Any = None, call_id: Any = None, arguments: Any = None, result: Any = None) -> None:
        """Take what is still missing."""
        if self.tool is None:
            self.tool = label(tool)
        if self.call_id is None:
            self.call_id = label(call_id)
        if self.arguments is None:
            self.arguments = arguments
        if self.result is None:
            self.result = result

    def offer_bound_arguments(self, arguments: Any) -> None:
        if self.arguments is None and arguments is not None:
            self.arguments, self.has_bound_arguments = arguments, True

    def write_to(self, seen: Observation) -> None:
        span = self.span
        if self.tool is None:
            raise BadRecord("a tool span does not name its tool")
        is_error = self.is_error or span.is_error or bool(span.attributes.get("error.type"))
        arguments = read_arguments(self.arguments)
        if type(arguments) is not dict or "kwargs" in arguments:
            arguments = self._settle_arguments(arguments, seen, is_error)
        recorded = self.result
        if isinstance(recorded, str) and recorded[:1] in '"[{':
            recorded = unquote(recorded)
            if is_cut(recorded):
                recorded, seen.has_cut_values = None, True
        result = read_result(recorded, call_id=self.call_id, tool=self.tool, is_error=is_error)
        seen.server = self.server
        call = Item("call", arguments, result.call_id, self.tool)
        if result.is_error or span.events:
            exception = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
            error_type = str(exception.get("exception.type") or span.attributes.get("error.type") or "")
            error_type = error_type.rpartition(".")[2]
            if error_type in _INTERRUPTIONS:
                seen.items = [call]
                return
            if result.content in (None, "", "null") and (result.is_error or (exception and recorded is None)):
                reasons = (self.reason, exception.get("exception.message"), span.status_message, error_type)
                result = structs.replace(result, content=next(filter(None, map(_reason, reasons)), None), is_error=True)
        seen.items = [call, result]

    def _settle_arguments(self, arguments: Any, seen: Observation, is_error: bool) -> Any:
        if isinstance(arguments, str):
            # A model's unfinished JSON makes the call fail. In a call that ran, only a length limit explains it.
            if is_cut(arguments) and (not is_error or find_length_limit(self.span) == len(arguments)):
                seen.has_cut_values = True
                return None
            if self.has_bound_arguments:
                if arguments.startswith("{'"):
                    arguments = parse_python(arguments)
                elif not (is_error and arguments.startswith("{")):
                    return None  # LangChain records a lone argument bare, without its name.
        return _name_arguments(arguments) if self.has_bound_arguments else arguments


def unquote(value: Any) -> Any:
    """The text inside a JSON string. Anything else is returned as it is."""
    return parse_json(value, value) if isinstance(value, str) and value.startswith('"') else value


def _name_arguments(arguments: Any) -> Any:
    """A decorator records `args` and `kwargs`. Positional values have lost their names, so they are unknown."""
    if not isinstance(arguments, dict) or not isinstance(named := arguments.get("kwargs"), dict):
        return arguments
    if not arguments.keys() <= {"args", "kwargs", "sanitize_inputs_outputs"}:  # The last is smolagents'.
        return arguments
    positional = arguments.get("args")
    if not positional:
        return named
    is_one_object = not named and isinstance(positional, list) and len(positional) == 1
    return positional[0] if is_one_object and isinstance(positional[0], dict) else None


def _reason(value: Any) -> str | None:
    text = label(value)
    if text is None or text.lower() in _EMPTY_REASONS:
        return None
    before, _, traceback = text.partition(_TRACEBACK)
    return before.strip() or traceback.strip().rpartition("\n")[2]
