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

from toolsift.evals.apis import APIS, Api, Function, usual_api
from toolsift.evals.cases import Case, PastCall
from toolsift.evals.menus import Menu, all_tools, tools_for
from toolsift.evals.naming import Directory, names_to_send, respelt
from toolsift.evals.runs import FORMAT, Prediction, Setup, read_answers
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.records import Definition
from toolsift_ingest.tokens.count import count_tokens
from toolsift_ingest.tokens.definitions import menu_tokens
from toolsift_ingest.tokens.families import family_of
from toolsift_ingest.wording import counted
from toolsift_queries.collapse.tool import Tool
from toolsift_queries.patterns.schemas import normalise
from toolsift_queries.planner.export import Export
from toolsift_queries.spend.prices import find_listing, price_bands
from toolsift_queries.spend.settings import Price

OUTPUT_TOKENS = 100  # Assumed for each answer. A model that reasons first writes many more.
RESERVED_PARAMETERS = ("model", "tools", "stream")


class Offer(NamedTuple):
    """One agent's menu, as it is sent."""

    by_name: dict[str, Tool]
    functions: list[Function]
    directory: Directory
    tokens: int


class Request(NamedTuple):
    case_id: str
    body: dict[str, Any]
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
    def api(self) -> Api:
        return APIS[self.setup.api]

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
            f"The text of {counted(len(self.pending), 'case')}, with their system prompts, earlier results and "
            f"{counted(len(self.setup.tools), 'tool definition')}, goes to {self.setup.base_url} "
            f"for the model {self.setup.model}, through the {self.api.title} API. No tool is run.",
            cost,
        ]


def prepare(
    cases: Mapping[str, Case],
    menus: Sequence[Menu],
    *,
    model: str,
    output: Path,
    base_url: str | None = None,
    api: str | None = None,
    in_use: Sequence[Tool] | None = None,
    plan: Export | None = None,
    parameters: Mapping[str, Any] | None = None,
    prices: dict[str, Price] | None = None,
    overwrite: bool = False,
) -> Job:
    """`cases` is what `read_cases` gives. An `output` that is or names a folder gets a file for this setup.

    `in_use` is the tools that the traces call, as defined there. The gate asks for a case for each that has changed.
    """
    api = api or usual_api(model, bool(base_url or os.environ.get(Api.url_variable)))
    speaker = APIS[api]
    base_url = base_url or os.environ.get(speaker.url_variable) or speaker.url
    tools = all_tools(menus)
    if not any(tool.is_defined for tool in tools):
        raise ToolsiftError("No tool definitions are known, so there is no menu to put to a model. Pass --catalog.")
    if reserved := [name for name in RESERVED_PARAMETERS + speaker.reserved if name in (parameters or {})]:
        raise ToolsiftError(f"--param {reserved[0]} is set by the eval itself. Leave it out.")
    url, asked = _without_credentials(base_url), [*cases.values()]
    setup = Setup(FORMAT, model, url, dict(parameters or {}), _definitions(tools), asked, api)
    setup.in_use = None if in_use is None else _definitions(in_use)
    setup.plan = dict(plan.files) if plan else None

    offers = {agent: _offer(tools_for(agent, menus), model) for agent in {case.agent for case in setup.cases}}
    for place, case in cases.items():
        offers[case.agent].directory.verify(case, place)
    requests = [_request(case, offers[case.agent], setup) for case in setup.cases]
    _check_limits(setup, dict(zip(cases, requests, strict=True)))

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


def _definitions(tools: Sequence[Tool]) -> list[Definition]:
    return [replace(tool.definition, name=tool.name, server=tool.server) for tool in tools]


def _offer(tools: list[Tool], model: str) -> Offer:
    """A deferred tool is offered like any other, since a search for it would be the only call to score."""
    by_name = names_to_send(tools)
    functions = [
        Function(name, tool.description, {"type": "object", "properties": {}} | normalise(tool.definition.schema or {}))
        for name, tool in by_name.items()
    ]
    tokens = menu_tokens((replace(tool.definition, is_deferred=False) for tool in tools), model)
    return Offer(by_name, functions, Directory(tools), tokens)


def _request(case: Case, offer: Offer, setup: Setup) -> Request:
    sent_names = {tool: name for name, tool in offer.by_name.items()}

    def as_sent(call: PastCall) -> PastCall:
        tool = offer.directory.find(call.tool, call.server)
        return replace(call, tool=sent_names[tool] if tool else respelt(call.tool))

    turns = [replace(turn, calls=[*map(as_sent, turn.calls)]) for turn in case.turns if any(turn.texts())]
    system = case.system if case.system and case.system.strip() else None
    body = {"model": setup.model} | APIS[setup.api].body(system, turns, offer.functions) | setup.parameters
    family, texts = family_of(setup.model), filter(None, [system, *(text for turn in turns for text in turn.texts())])
    said = sum(round(count_tokens(text) * family.text_scale) + family.per_message for text in texts)
    return Request(case.id, body, offer, offer.tokens + said + family.per_request, _digest([setup.base_url, body]))


def _check_limits(setup: Setup, requests: Mapping[str, Request]) -> None:
    """The limits are those of the API's maker, so they hold for its server and for its models behind a gateway."""
    api = APIS[setup.api]
    if setup.base_url == api.url or family_of(setup.model).name.startswith(api.sdk):
        for request in requests.values():
            for refusal in api.refusals(request.offer.functions):
                raise ToolsiftError(f"The {api.title} API would refuse this menu: {refusal}. Nothing was sent.")
    listing = None if _is_local(setup.base_url) else find_listing(setup.model, None)
    for place, request in requests.items():
        if listing and listing.context_window and request.input_tokens > listing.context_window:
            raise ToolsiftError(
                f"{place}: with its menu it holds about {request.input_tokens:,} tokens, and {setup.model} takes "
                f"{listing.context_window:,}. Shorten the case or offer fewer tools. Nothing was sent."
            )


def _conditions(setup: Setup) -> dict[str, Any]:
    return {
        "model": setup.model,
        "base URL": setup.base_url,
        "--api": setup.api,
        "--param": setup.parameters,
        "catalog": setup.tools,
    }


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
    listed = price_bands(model, listing, prices)
    bands = [(band, price) for band, price in listed if band.is_for_undated and band.service_tier is None]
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
