"""An eval case, and the JSON lines that hold a set of them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from toolsift.evals.files import numbered_lines, parse, read_text
from toolsift_ingest.errors import ToolsiftError
from toolsift_queries.collapse.tool import Tool

Text = Annotated[str, Meta(pattern=r"\S")]
HELP = "help"  # The action that explains a merged tool. It answers no request, yet may rightly come first.
ADVICE = "Each line is one case, with at least id, message and tool. docs/evals.md lists the fields."


class Choice(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A tool, and for a merged tool the arguments that pick its operation."""

    tool: Text
    server: str | None = None
    action: dict[str, str] = {}

    @property
    def label(self) -> str:
        return label_of(self.tool, self.action.values())


class PastCall(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    tool: Text
    server: str | None = None
    arguments: Any = {}  # An object, or the text of a tool that takes free text.
    result: str = ""

    @property
    def arguments_text(self) -> str:
        return self.arguments if isinstance(self.arguments, str) else msgspec.json.encode(self.arguments).decode()


class Turn(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    role: Literal["user", "assistant"]
    content: str = ""
    calls: list[PastCall] = []

    def __post_init__(self) -> None:
        if self.calls and self.role == "user":
            raise ValueError("only the assistant's turns have calls")

    def texts(self) -> list[str]:
        return [self.content, *(text for call in self.calls for text in (call.arguments_text, call.result))]


class Source(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Where in the traces a case comes from. Nobody has checked that its answer is the best one."""

    derived_from: Literal["trace"]
    basis: Literal["clean_first_call", "clean_later_call", "recovered_wrong_tool", "recovered_bad_argument"]
    conversation_id: str
    call_index: int
    first_tried: str | None = None


class Carried(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a case expected before a plan, and what the plan did with that tool."""

    tool: str
    fate: str
    server: str | None = None


class Case(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    id: Text
    message: Text
    tool: Text | None  # None: the right answer is to call no tool.
    server: str | None = None
    action: dict[str, str] = {}
    arguments: dict[str, Any] = {}
    accept: list[Choice] = []
    agent: str | None = None
    note: str | None = None
    source: Source | None = None
    carried: Carried | None = None
    history: list[Turn] = []  # Before the message.
    steps: list[Turn] = []  # What the agent did between the message and the expected call.
    system: str | None = None  # Last, since it is long and rarely edited.

    @property
    def expected(self) -> Choice | None:
        return None if self.tool is None else Choice(self.tool, self.server, self.action)

    @property
    def turns(self) -> list[Turn]:
        return [*self.history, Turn("user", self.message), *self.steps]

    @property
    def past_calls(self) -> list[PastCall]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def user_text(self) -> str:
        return "\n".join(turn.content for turn in self.turns if turn.role == "user")

    def with_turns(self, change: Callable[[Turn], Turn]) -> "Case":
        message = change(Turn("user", self.message)).content
        return replace(self, history=[*map(change, self.history)], message=message, steps=[*map(change, self.steps)])


def label_of(tool: str, actions: Iterable[object]) -> str:
    named = ", ".join(map(str, actions))
    return f"{tool} ({named})" if named else tool


def asking_for_help(choice: Choice, tool: Tool) -> list[Choice]:
    """The call for help that may come before an action, if its tool has one."""
    selectors = [name for name in choice.action if HELP in (tool.parameters.get(name, {}).get("enum") or ())]
    return [Choice(choice.tool, choice.server, {name: HELP}) for name in selectors]


def read_cases(path: Path) -> dict[str, Case]:
    """Each case under its place in the file, as an error would name it."""
    cases: dict[str, Case] = {}
    lines: dict[str, int] = {}
    for number, line in numbered_lines(read_text(path)):
        place = f"{path}, line {number}"
        case = cases[place] = parse(line, Case, place, ADVICE)
        if lines.setdefault(case.id, number) != number:
            raise ToolsiftError(f"{place}: line {lines[case.id]} has the id {case.id!r} too. Give each case its own.")
        if case.tool is None and (case.arguments or case.action):
            raise ToolsiftError(f"{place}: it expects no tool, yet has arguments. Name the tool, or remove them.")
        if case.steps and not case.steps[-1].calls:
            raise ToolsiftError(f"{place}: its last step has no call. Move what came before `message` to `history`.")
    if not cases:
        raise ToolsiftError(f"{path}: holds no case. `toolsift eval export` draws them from traces.")
    return cases
