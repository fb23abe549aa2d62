"""Rules on one tool's definition. They need no traces."""

import re
from collections.abc import Iterator
from textwrap import shorten

from toolsift_ingest.effects import READING_KINDS, WRITING_KINDS, kinds
from toolsift_ingest.wording import listed
from toolsift_ingest.words import name_words
from toolsift_queries.collapse.breadth import dangerous_actions, excess_of
from toolsift_queries.collapse.tool import Schema, Tool
from toolsift_queries.collapse.traits import Traits
from toolsift_queries.collapse.words import stems, terms, word_set
from toolsift_queries.lint.flaws import Flaw, Harm, Severity
from toolsift_queries.patterns.schemas import schema_error
from toolsift_queries.patterns.vocabulary import role_of

MAX_REQUIRED = 3
MIN_MISTAKES = 2
MAX_PROSE_TOKENS = 400
# Whole names of flags that waive a safeguard. `force_refresh` waives none.
DANGER_FLAGS = word_set(
    "confirm confirmed confirmation force yes permanent permanently hard_delete purge cascade skip_confirmation"
    " skip_checks no_verify bypass_approval force_delete force_push"
)
_ENDPOINT = re.compile(r"(^|_)(v\d+|rest_api)(_|$)|^(post|put|patch)_(\w+_)?[a-z]+[^su]s(_bulk|_batch|_by_id)?$")
_QUOTED = r"""[`'"][\w .+/-]{1,30}[`'"](?: ?\([^)]{0,40}\))?"""
_VALUE = rf"(?:{_QUOTED}|[\w+/-]++)"
_MORE = rf"(?:(?:, ?(?:or |and )?| ?[|、] ?| or ){_VALUE})"
_ANNOUNCED = (
    r"one of|either|can be|options?(?: are)?|(?:valid|allowed|possible|supported|accepted) \w+(?: are)?|可选值?"
)
_CLOSED_LIST = re.compile(
    rf"(?:{_ANNOUNCED})[:：\s(\[]+({_VALUE}{_MORE}{{2,}}|{_QUOTED}{_MORE})"
    rf"|\(({_QUOTED}{_MORE}+|{_VALUE}(?:, {_VALUE}){{2,}})\)"
    rf"|((?:{_QUOTED}, ?){{0,30}}{_QUOTED},? (?:or|或) {_QUOTED})",
    re.IGNORECASE,
)
_OPEN_ENDED = re.compile(
    r"e\.g|for example|examples?\b|such as|\blike\b|\betc\b|\.\.\.|separated|例如|如|等", re.IGNORECASE
)


def is_free_text(schema: Schema) -> bool:
    choices = [each for each in schema.get("anyOf") or [] if isinstance(each, dict) and each.get("type") != "null"]
    if len(choices) == 1:
        return is_free_text(choices[0])
    is_string = schema.get("type") in ("string", ["string", "null"])
    return is_string and schema.keys().isdisjoint(("enum", "const", "pattern", "format"))


def definition_flaws(traits: Traits, harm: Harm) -> Iterator[Flaw]:
    tool = traits.tool
    if not tool.is_defined or tool.definition.is_hosted:
        return
    yield from _naming(traits, harm)
    yield from _prose(traits, harm)
    yield from _danger(traits, harm)
    if tool.definition.schema is None or tool.definition.is_free_form:
        return
    if error := schema_error(tool.definition.schema):
        fix = "Mend it. Until then its calls cannot be validated, and a provider may refuse the whole menu."
        name = next((name for name, schema in tool.parameters.items() if schema_error(schema)), None)
        evidence = f"The schema of {name or 'its arguments'} is not valid JSON Schema: {error}."
        yield Flaw("invalid_schema", "error", tool, evidence, fix, parameter=name)
    else:
        yield from _schema(traits, harm)
        yield from _free_text(traits, harm)


def _naming(traits: Traits, harm: Harm) -> Iterator[Flaw]:
    tool = traits.tool
    wrong = harm.of(tool, "wrong_tool")
    if _ENDPOINT.search("_".join(name_words(tool.bare_name, keep_digits=True))):
        fix = "Name it for the job that a user would ask for, such as refund_order."
        yield Flaw(
            "endpoint_name", "warning", tool, "Its name is an API route, with a version or HTTP method.", fix, wrong
        )
    elif len(name_words(tool.name)) == 1 and traits.verb and tool.server and len(harm.survey.servers) > 1:
        evidence = f"Among the tools of {len(harm.survey.servers)} servers, `{tool.name}` does not say what it acts on."
        yield Flaw("vague_name", "warning", tool, evidence, f"Add the subject: {tool.name}_<what>.", wrong)


def _prose(traits: Traits, harm: Harm) -> Iterator[Flaw]:
    tool = traits.tool
    wrong, fix = harm.of(tool, "wrong_tool"), "Say what it does, when to use it, and when not to."
    if not tool.description.strip():
        yield Flaw("no_description", "error", tool, "It has no description.", fix, wrong)
    elif terms(tool.description) <= set(stems(tool.name)):
        evidence = f'"{tool.description.strip()}" only repeats its name.'
        yield Flaw("thin_description", "warning" if wrong else "note", tool, evidence, fix, wrong)
    if tool.prose_tokens > MAX_PROSE_TOKENS:
        evidence = f"Its descriptions take {tool.prose_tokens:,} tokens in every request that offers it."
        fix = "Keep what helps to choose it and fill its arguments, and move the manual out. Check with an eval."
        yield Flaw("long_description", "warning", tool, evidence, fix, size=tool.prose_tokens)


def _danger(traits: Traits, harm: Harm) -> Iterator[Flaw]:
    tool = traits.tool
    kind = kinds().get(traits.verb or "")
    if tool.annotations.get("readOnlyHint") is True and kind in WRITING_KINDS - {"act"}:
        evidence = f"It is annotated as read-only, yet its name says {traits.verb}."
        yield Flaw("wrong_hint", "warning", tool, evidence, "Correct readOnlyHint: clients skip approval by it.")
    for name, schema in tool.parameters.items():
        is_flag = "boolean" in str(schema.get("type") or schema.get("anyOf"))
        if is_flag and "_".join(name_words(name)) in DANGER_FLAGS and not traits.is_read and kind not in READING_KINDS:
            evidence = f"The model can set {name} itself, so the flag guards nothing."
            fix = "Remove the flag, and put the dangerous variant in a tool of its own behind an approval."
            yield Flaw("danger_flag", "warning", tool, evidence, fix, size=traits.is_destructive, parameter=name)
    if traits.selector:
        selector, actions = traits.selector
        if dangerous := dangerous_actions(actions):
            evidence = f"Whoever may use its harmless actions may also use {listed(dangerous)}."
            fix = f"Move {listed(dangerous)} to a tool that can be gated on its own."
            yield Flaw("hidden_danger", "warning", tool, evidence, fix, parameter=selector)
        if excess := excess_of(tool, actions, harm.survey.settings):
            fix, wrong = "Split it by subject, and reads from writes.", harm.of(tool, "bad_argument")
            yield Flaw("too_broad", "warning", tool, f"It has {excess}.", fix, wrong, len(tool.parameters))


def _schema(traits: Traits, harm: Harm) -> Iterator[Flaw]:
    tool = traits.tool
    if tool.parameters and (unlisted := sorted(set(tool.schema.get("required") or ()) - tool.parameters.keys())):
        evidence = f"It requires {listed(unlisted)}, which its properties do not list."
        yield Flaw("invalid_schema", "error", tool, evidence, "List it, or stop requiring it.", parameter=unlisted[0])
    if len(tool.required) > MAX_REQUIRED:
        evidence = f"It requires {len(tool.required)} parameters: {listed(tool.required, 8)}."
        fix = "Give defaults, or take from the session what the server already knows."
        broken = [each for each in harm.in_arguments(tool, tool.required) if each.rule == "schema_violation"]
        severity: Severity = "warning" if len(tool.required) > 2 * MAX_REQUIRED else "note"
        yield Flaw("many_required", severity, tool, evidence, fix, broken, len(tool.required))
    bare = [
        name
        for name, schema in tool.parameters.items()
        if schema.keys().isdisjoint(("description", "enum", "const", "format")) and name not in tool.description
    ]
    if bare:
        evidence, fix = f"Nothing says what goes in {listed(bare)}.", "Describe each, with an example value."
        yield Flaw(
            "undescribed_parameter", "note", tool, evidence, fix, harm.in_arguments(tool, bare), len(bare), bare[0]
        )
    if tool.parameters and tool.schema.get("additionalProperties", True) is True:
        named = {each.parameter.partition(".")[0] for each in harm.of(tool, "bad_argument") if each.parameter}
        invented = sorted(named - tool.parameters.keys())
        evidence = (
            f"It accepts parameters that it does not list{f', and was sent {listed(invented)}' * bool(invented)}."
        )
        fix = "Set additionalProperties to false, so that an invented parameter fails loudly."
        yield Flaw("open_schema", "note", tool, evidence, fix, harm.in_arguments(tool, invented), not traits.is_read)


def _free_text(traits: Traits, harm: Harm) -> Iterator[Flaw]:
    tool = traits.tool
    for name, schema in tool.parameters.items():
        mistakes = harm.in_arguments(tool, [name])
        if is_free_text(schema) and (values := listed_values(name, tool)):
            evidence = f"{name} is free text, yet its description lists the values: {shorten(values, 120)}"
            yield Flaw("missing_enum", "warning", tool, evidence, "Make them an enum.", mistakes, len(values), name)
        elif is_free_text(schema) and traits.selector == (name, []):
            evidence, fix = f"{name} picks the operation, yet is free text.", "List the operations as an enum."
            yield Flaw("missing_enum", "warning", tool, evidence, fix, mistakes, parameter=name)
        elif (times := sum(each.findings for each in mistakes)) >= MIN_MISTAKES:
            if is_free_text(schema):
                evidence = f"{name} takes any text, and the model got it wrong {times:,} times."
                fix = "Give it an enum or a pattern, or accept a name as well as an id and resolve it in the server."
            else:
                evidence = f"The model got {name} wrong {times:,} times, though its schema restricts it."
                fix = "Show a good value in its description, and accept the spellings that the model tries."
            yield Flaw("loose_parameter", "warning", tool, evidence, fix, mistakes, parameter=name)


def listed_values(name: str, tool: Tool) -> str | None:
    """The closed list of values that a parameter's description gives in prose."""
    description = str(tool.parameters[name].get("description") or "")[:1000]
    if role_of(name, "parameters") in ("query", "prose", "name", "pattern") or _OPEN_ENDED.search(description):
        return None
    found = _CLOSED_LIST.search(description)
    values = found and next(filter(None, found.groups()))
    # "Give `after_id` or `before_id`" speaks of other parameters.
    return values if values and not tool.parameters.keys() >= set(re.findall(r"\w+", values)) - {"or"} else None
