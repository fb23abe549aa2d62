"""Turns moments of conversations into a small, varied set of cases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from rapidfuzz.distance import LCSseq

from toolsift.evals.cases import HELP, Case, Choice, PastCall, Source, Turn, asking_for_help
from toolsift.evals.context import context_of
from toolsift.evals.key_arguments import key_arguments, needs_more
from toolsift.evals.menus import menus_in
from toolsift_ingest.masking import Masker
from toolsift_ingest.match.actions import ACTION_KEYS, NAME_KEYS, TARGET_KEYS, VERB_KEYS
from toolsift_ingest.read.messages.values import mapping, parse_json
from toolsift_queries.collapse.history import History
from toolsift_queries.collapse.tool import Tool
from toolsift_queries.evals.moments import Call, Moment
from toolsift_queries.patterns.schemas import violations

MIN_BYTES = 16  # A shorter message, such as "yes, go ahead", answers a turn that the trace lacks.
SIMILARITY = 0.6  # The share of words that two cases have in the same order, key values and numbers aside.
MAX_VALUE_WORDS = 8  # A longer argument restates the request, and is no slot in it.
_CODES = re.compile(r"[\w@.-]+", re.ASCII)
_MARK_OF_A_CODE = re.compile(r"[\d@]").search
# In scripts that put no space between words, each character stands for one.
_WORDS = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|[^\W\d_\u0e00-\u0eff\u3040-\u9fff]+").findall


class Candidate(NamedTuple):
    case: Case
    words: list[str]  # What the user said, without the values that the call took from it.
    is_mistake: bool


def draw_cases(moments: Iterable[Moment], history: History, size: int, masker: Masker) -> list[Case]:
    """Each tool and action takes its turn, so that the busiest cannot crowd out the rest."""
    offered: dict[str | None, dict[str, Tool]] = defaultdict(dict)
    for menu in menus_in(history):
        offered[menu.agent] |= {tool.tool_id: tool for tool in menu.tools}
    drawn = (_candidate(each, offered.get(each.calls[0].agent, history.tools)) for each in moments)
    candidates = list(filter(None, drawn))
    answers = defaultdict(list)
    for case, *_ in candidates:
        answers[_question(case)].append(case)
    groups = defaultdict(list)
    for candidate in candidates:
        # Where the same words led to different tools, the traces do not say which is right.
        accepted = [candidate.case.expected, *candidate.case.accept]
        if all(other.expected in accepted for other in answers[_question(candidate.case)]):
            groups[_answer(candidate.case)].append(candidate)
    ranked = sorted(groups, key=lambda answer: (-len(groups[answer]), answer))
    chosen = islice(_taking_turns(_varied(groups[answer]) for answer in ranked), size)
    return sorted((_masked(each.case, masker) for each in chosen), key=lambda case: (_answer(case), case.id))


def _question(case: Case) -> tuple[str | None, ...]:
    done = (text for call in case.past_calls for text in (call.tool, call.result))
    return case.agent, case.user_text.casefold(), *done


def _answer(case: Case) -> tuple[str, ...]:
    return (case.server or "", case.tool or "", *case.action.values())


def _taking_turns(groups: Iterable[Iterable[Candidate]]) -> Iterator[Candidate]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def _varied(candidates: list[Candidate]) -> Iterator[Candidate]:
    """Mistakes alternate with clean calls. Those that need the fewest earlier turns come first."""
    ordered = sorted(candidates, key=lambda each: (len(each.case.turns), each.case.id))
    seen: list[list[str]] = []
    for each in _taking_turns([each for each in ordered if each.is_mistake is kind] for kind in (True, False)):
        if all(LCSseq.normalized_similarity(each.words, other) < SIMILARITY for other in seen):
            seen.append(each.words)
            yield each


def _candidate(moment: Moment, tools: Mapping[str, Tool]) -> Candidate | None:
    """None where the answer is in doubt, or does not follow from what the case can hold."""
    first, call = moment.calls[0], _right_call(moment)
    tool = tools.get(call.tool_id) if call else None
    if call is None or tool is None or tool.definition.is_hosted or call.action == HELP:
        return None
    arguments = mapping(parse_json(call.arguments))
    choice, context = _choice(call, arguments, tool), context_of(moment.before)
    if choice is None or context is None or (arguments and violations(tool.schema, arguments)):
        return None
    case_id = sha256(f"{moment.conversation_id} {first.call_index}".encode()).hexdigest()[:10]
    case = Case(case_id, tool=choice.tool, server=choice.server, action=choice.action, **context._asdict())
    seen = "\n".join([context.system, *(text for turn in case.turns for text in turn.texts())])
    if needs_more(arguments, tool.required, seen):
        return None

    names = (name for name in tool.parameters or arguments if name in arguments and name not in choice.action)
    # A lookup may take any id from an earlier list, but a write must take the right one.
    results = "\n".join(each.result for each in case.past_calls) if call.is_write else ""
    given = {name: arguments[name] for name in names}
    keys = key_arguments(given, tool.parameters, case.user_text, first.parameter, results)
    if not keys and len(case.user_text.encode()) < MIN_BYTES:
        return None
    accept = asking_for_help(choice, tool)
    for also, given in _equally_next(call, arguments, moment, tools, case.user_text):
        if also == choice:
            keys = {name: value for name, value in keys.items() if given.get(name) == arguments[name]}
        elif also not in accept:
            accept.append(also)

    basis: Any = "clean_later_call" if case.past_calls else "clean_first_call"
    source = Source("trace", basis, moment.conversation_id, call.call_index)
    if first.pattern:
        source = replace(source, basis=f"recovered_{first.pattern}", first_tried=first.tool)
    case = replace(case, arguments=keys, accept=accept, agent=call.agent, source=source)
    return Candidate(case, _phrasing(case.user_text, arguments), first.pattern is not None)


def _phrasing(text: str, arguments: dict[str, Any]) -> list[str]:
    """The words that two requests share when only their ids, names and search terms differ."""
    values = (_WORDS(str(value).casefold()) for value in arguments.values())
    taken = {word for words in values if len(words) <= MAX_VALUE_WORDS for word in words}
    words = _WORDS(_CODES.sub(lambda code: " " if _MARK_OF_A_CODE(code[0]) else code[0], text.casefold()))
    return [word for word in words if word not in taken] or words


def _equally_next(
    call: Call, arguments: dict[str, Any], moment: Moment, tools: Mapping[str, Tool], text: str
) -> Iterator[tuple[Choice, dict[str, Any]]]:
    """Calls of one reply have no order, and nor have lookups of different things that the user named."""
    for other in moment.calls:
        tool, given = tools.get(other.tool_id), mapping(parse_json(other.arguments))
        is_same_turn = other.turn_index == call.turn_index
        if other is call or not (tool and other.is_clean and is_same_turn) or violations(tool.schema, given):
            continue
        spelt_out = key_arguments(given, tool.parameters, text)
        is_about_more = any(value not in arguments.values() for value in spelt_out.values())
        is_independent = (
            is_about_more and spelt_out.keys() >= set(tool.required) and not (call.is_write or other.is_write)
        )
        if (other.is_beside(call) or is_independent) and (choice := _choice(other, given, tool)):
            yield choice, given


def _right_call(moment: Moment) -> Call | None:
    """The sampled call, or the one that put it right with no help from the user or from another tool."""
    first = moment.calls[0]
    if first.pattern and not first.is_put_right:
        return None
    for call in moment.calls:
        if call.turn_index != first.turn_index:
            return None
        if call.pattern is None:
            wanted = first.intended_tool_id if first.pattern == "wrong_tool" else first.target_id or first.tool_id
            return call if call.is_clean and (call.target_id or call.tool_id) == wanted else None
    return None


def _choice(call: Call, arguments: dict[str, Any], tool: Tool) -> Choice | None:
    if call.action is None:
        return Choice(tool.name, tool.server)
    for key in ACTION_KEYS + VERB_KEYS + TARGET_KEYS + NAME_KEYS:
        if arguments.get(key) == call.action:
            return Choice(tool.name, tool.server, {key: call.action})
    return None


def _masked(case: Case, masker: Masker) -> Case:
    """The store masked by the patterns of its day. A case leaves the store, so today's apply too."""

    def mask(text: str) -> str:
        return masker.mask_all([text])[0]

    def mask_call(call: PastCall) -> PastCall:
        arguments = mask(call.arguments_text)
        return replace(call, arguments=parse_json(arguments, arguments), result=mask(call.result))

    case = case.with_turns(lambda turn: Turn(turn.role, mask(turn.content), [*map(mask_call, turn.calls)]))
    masked = mapping(parse_json(mask(msgspec.json.encode(case.arguments).decode())))
    text = "\n".join(text for turn in case.turns for text in turn.texts()).casefold()
    kept = {
        name: value
        for name, value in case.arguments.items()
        if masked.get(name) == value and (isinstance(value, list | dict) or str(value).casefold() in text)
    }
    return replace(case, arguments=kept, system=mask(case.system) if case.system else None)
