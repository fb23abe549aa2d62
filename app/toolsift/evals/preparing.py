"""Works out what a run would send, where and at what cost, and which earlier answers still hold. Sends nothing."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from toolsift.evals.cases import Case
from toolsift.evals.menus import Menu, all_tools, tools_for
from toolsift.evals.naming import Directory, names_to_send
from toolsift.evals.runs import FORMAT, Prediction, Setup, read_answers
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.tokens.count import count_tokens
from toolsift_ingest.tokens.definitions import menu_tokens
from toolsift_ingest.tokens.families import family_of
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.tool import Tool
from toolsift_queries.patterns.schemas import normalise
from toolsift_queries.spend.prices import find_listing, price_bands
from toolsift_queries.spend.settings import Price

OPENAI_URL = "https://api.openai.com/v1"
OUTPUT_TOKENS = 100  # Assumed for each answer. A model that reasons first writes many more.
RESERVED_PARAMETERS = ("model", "messages", "tools", "functions", "stream", "n")


class Offer(NamedTuple):
    """One agent's menu, as it is sent."""

    by_name: dict[str, Tool]
    functions: list[dict[str, Any]]
    directory: Directory
    tokens: int
    digest: str


class Request(NamedTuple):
    case_id: str
    messages: list[dict[str, str]]
    offer: Offer
    input_tokens: int
    digest: str


@dataclass
class Job:
    setup: Setup
    base_url: str  # With any credentials in it, which `setup` leaves out.
    path: Path
    kept: list[Prediction]
    pending: list[Request]
    cost_usd: float | None

    @property
    def is_local(self) -> bool:
        return _is_local(self.base_url)

    def sentences(self) -> list[str]:
        resumed = [f"{self.path} already answers {counted(len(self.kept), 'case')}."] if self.kept else []
        if not self.pending:
            return [*resumed, "Nothing needs sending."]
        tokens = f"About {sum(request.input_tokens for request in self.pending):,} input tokens"
        if self.cost_usd is None:
            cost = f"{tokens}. No price is known for this model there; [spend.prices] can give one."
        else:
            cost = (
                f"{tokens}, for about ${self.cost_usd:,.{2 if self.cost_usd >= 0.1 else 4}f} "
                f"with {OUTPUT_TOKENS} output tokens an answer. A model that reasons costs more."
            )
        return [
            *resumed,
            f"The text of {counted(len(self.pending), 'case')}, with their system prompts and "
            f"{counted(len(self.setup.tools), 'tool definition')}, goes to {self.setup.base_url} "
            f"for the model {self.setup.model}. No tool is run.",
            cost,
        ]


def prepare(
    cases: Mapping[str, Case],
    menus: Sequence[Menu],
    *,
    model: str,
    output: Path,
    base_url: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    prices: dict[str, Price] | None = None,
    overwrite: bool = False,
) -> Job:
    """`cases` is what `read_cases` gives. An `output` that is or names a folder gets a file for this setup."""
    base_url = base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI_URL
    tools = all_tools(menus)
    if not any(tool.is_defined for tool in tools):
        raise ToolsiftError("No tool definitions are known, so there is no menu to put to a model. Pass --catalog.")
    if reserved := [name for name in RESERVED_PARAMETERS if name in (parameters or {})]:
        raise ToolsiftError(f"--param {reserved[0]} is set by the eval itself. Leave it out.")
    definitions = [replace(tool.definition, name=tool.name, server=tool.server) for tool in tools]
    setup = Setup(FORMAT, model, _without_credentials(base_url), dict(parameters or {}), definitions, [*cases.values()])

    offers = {agent: _offer(tools_for(agent, menus), model) for agent in {case.agent for case in setup.cases}}
    for place, case in cases.items():
        offers[case.agent].directory.verify(case, place)
    requests = [_request(case, offers[case.agent], setup) for case in setup.cases]

    if output.is_dir() or not output.suffix:
        output /= f"{re.sub(r'[^A-Za-z0-9.]+', '-', model).strip('.-')[:80]}-{_digest(_conditions(setup))[:6]}.jsonl"
    earlier = {} if overwrite else _earlier_answers(output, setup)
    holds = {
        each.case_id: earlier[each.case_id, each.digest] for each in requests if (each.case_id, each.digest) in earlier
    }
    kept = {key: answer for key, answer in holds.items() if not answer.error}
    # Cases that failed before go last, so that a few which always fail cannot stop every run at its start.
    pending = sorted((each for each in requests if each.case_id not in kept), key=lambda each: each.case_id in holds)
    return Job(setup, base_url, output, [*kept.values()], pending, _cost(pending, model, base_url, prices or {}))


def _offer(tools: list[Tool], model: str) -> Offer:
    """Chat Completions has no tool search, so a deferred tool is offered like any other."""
    by_name = names_to_send(tools)
    functions = []
    for name, tool in by_name.items():
        schema = {"type": "object", "properties": {}} | normalise(tool.definition.schema or {})
        function = {"name": name, "description": tool.description, "parameters": schema}
        functions.append({"type": "function", "function": function})
    tokens = menu_tokens((replace(tool.definition, is_deferred=False) for tool in tools), model)
    return Offer(by_name, functions, Directory(tools), tokens, _digest(functions))


def _request(case: Case, offer: Offer, setup: Setup) -> Request:
    turns = [("system", case.system), *((turn.role, turn.content) for turn in case.history), ("user", case.message)]
    messages = [{"role": role, "content": text} for role, text in turns if text and text.strip()]
    family = family_of(setup.model)
    said = sum(round(count_tokens(each["content"]) * family.text_scale) + family.per_message for each in messages)
    digest = _digest([setup.model, setup.base_url, setup.parameters, offer.digest, messages])
    return Request(case.id, messages, offer, offer.tokens + said + family.per_request, digest)


def _conditions(setup: Setup) -> dict[str, Any]:
    return {"model": setup.model, "base URL": setup.base_url, "--param": setup.parameters, "catalog": setup.tools}


def _earlier_answers(path: Path, setup: Setup) -> dict[tuple[str, str | None], Prediction]:
    """Answers cost money, so a file that holds another run, or anything else, is never written over unasked."""
    if not path.is_file() or not path.stat().st_size:
        return {}
    advice = "Choose another --output, or add --overwrite."
    try:
        before, answers = read_answers(path)
    except ToolsiftError as error:
        raise ToolsiftError(f"{path}: is not a run that can be resumed. {advice}\n{error}") from error
    if before is None:
        raise ToolsiftError(f"{path}: is not a run that can be resumed. {advice}")
    for name, value in _conditions(before).items():
        if _digest(value) != _digest(_conditions(setup)[name]):
            raise ToolsiftError(f"{path}: holds a run with another {name}. {advice}")
    if {case.id for case in before.cases}.isdisjoint(case.id for case in setup.cases):
        raise ToolsiftError(f"{path}: holds a run of other cases. {advice}")
    return {(answer.id, answer.request): answer for answer in answers.values()}


def _cost(requests: list[Request], model: str, base_url: str, prices: dict[str, Price]) -> float | None:
    """At list price, with no discount for caching. A listed price says nothing of a server on this machine."""
    listing = None if _is_local(base_url) else find_listing(model, None)
    bands = [(band, price) for band, price in price_bands(model, listing, prices) if band.is_for_undated]
    costs = [
        (request.input_tokens * price.input + OUTPUT_TOKENS * price.output) / 1e6
        for request in requests
        for band, price in bands
        if band.above_tokens < request.input_tokens <= band.up_to_tokens
    ]
    return sum(costs) if len(costs) == len(requests) else None


def _without_credentials(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable:
        raise ToolsiftError("The base URL is not an address like http://127.0.0.1:11434/v1. Check --base-url.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _is_local(url: str) -> bool:
    return re.fullmatch(r"localhost|::1|127(\.\d+){3}", urlsplit(url).hostname or "") is not None


def _digest(value: Any) -> str:
    return sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:16]
