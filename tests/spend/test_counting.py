import argparse
import json
import random
from pathlib import Path

import pytest

from toolsift_ingest.records import Definition, Item, Menu
from toolsift_ingest.tokens.count import count_tokens, encoding, estimate_utf8
from toolsift_ingest.tokens.definitions import definition_tokens, menu_tokens, prose_tokens
from toolsift_ingest.tokens.families import FAMILIES, family_of, preamble_tokens
from toolsift_ingest.tokens.prompt import Prompt
from toolsift_ingest.tokens.rendering import as_typescript
from traces import chat, load, tool

BITS = [
    *[" "] * 6,
    *"\n\r\t\x0b\x1c\x85\xa0\u2003\u3000\u0301/'\",.{}:_-1aZ漢😀é",
    *("  ", "\r\n", "'s", "'LL", "word", "CamelCase", "12345", "<|endoftext|>", "\ud83d", "x" * 90),
]
WEATHER = Definition(
    "get_weather",
    "Get the weather for a city.",
    {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "The city's name."},
            "unit": {"enum": ["c", "f"], "default": "c"},
            "days": {"type": "array", "items": {"type": "integer"}},
        },
        "required": ["city"],
    },
)


def test_counts_equal_tiktoken_on_random_text():
    chance = random.Random(7)
    for _ in range(20_000):
        text = "".join(chance.choices(BITS, k=chance.randrange(14)))
        assert count_tokens(text) == len(encoding().encode_ordinary(text)), repr(text)


def test_the_vocabulary_is_o200k_base():
    assert encoding().encode_ordinary("hello world") == [24912, 2375]


@pytest.mark.parametrize("result", [" " * 1_000_000, "a <|endoftext|> b"], ids=["spaces", "special token"])
def test_awkward_results_load_with_a_count(store, result):
    load(store, chat("c", "go", ("read", {}, result)))
    assert store.spend()["result_tokens"].item() >= 5


def test_openai_sees_a_definition_as_typescript():
    assert as_typescript(WEATHER) == (
        "// Get the weather for a city.\ntype get_weather = (_: {\n// The city's name.\ncity: string,\n"
        'unit?: "c" | "f", // default: c\ndays?: number[],\n}) => any;\n\n'
    )


@pytest.mark.parametrize(
    ("model", "provider", "family", "preamble"),
    [
        ("gpt-4o-2024-08-06", None, "openai", 13),
        ("gpt-5-mini", "openai.chat", "openai", 96),
        ("claude-sonnet-4-20250514", "openai", "anthropic", 313),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", None, "anthropic", 496),
        ("anthropic/claude-opus-4.8", None, "anthropic-4.7", 290),
        ("models/gemini-2.0-flash", None, "google-2.0", 0),
        (None, "anthropic", "anthropic", 496),
        ("qwen3-4b", "openai", "generic", 0),
    ],
)
def test_a_model_names_its_family(model, provider, family, preamble):
    assert (family_of(model, provider).name, preamble_tokens(model, provider)) == (family, preamble)


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_any_schema_can_be_counted(family):
    looping = {"$defs": {"n": {"properties": {k: {"$ref": "#/$defs/n"} for k in "abcdefgh"}}}, "$ref": "#/$defs/n"}
    deep = {"type": "string"}
    for _ in range(100):
        deep = {"type": "object", "properties": {"inner": deep}}
    broken = {"properties": {"a": 3, "b": {"type": [{}], "enum": 1, "anyOf": {}}}, "required": [[]], "$ref": []}
    for schema in (looping, deep, broken, {"properties": ["a"]}, {}):
        assert 0 < definition_tokens(Definition("t", None, schema), family) < 2_000
    assert definition_tokens(Definition("name_alone"), family) is None
    assert 0 < prose_tokens(WEATHER, family) < definition_tokens(WEATHER, family)


def test_the_preamble_is_paid_once_and_only_with_tools():
    model = "claude-sonnet-4-5"
    size = definition_tokens(WEATHER, family_of(model))
    assert menu_tokens([WEATHER] * 3, model) == 3 * size + 496
    assert menu_tokens([], model) == menu_tokens([Definition("t", "d", is_deferred=True)], model) == 0


def test_a_prompt_grown_in_steps_equals_one_built_whole():
    items = [Item("user", "Weather?"), Item("call", {"city": "Oslo"}, "1", "get_weather"), Item("result", "Snow", "1")]
    whole, grown = Prompt("claude-sonnet-4-5", None), Prompt("claude-sonnet-4-5", None)
    whole.add(items)
    for item in items:
        grown.add([item])
    assert grown.tokens(Menu((WEATHER,))) == whole.tokens(Menu((WEATHER,))) > whole.tokens(None)


def test_a_request_with_no_usage_is_estimated(store):
    load(store, chat("c", "Hi", ("a", {}, "ok"), tools=[tool("a", "Does a.")], model="gpt-4o"))
    reported, estimated = store.sql("select input_tokens, estimated_input_tokens from llm_requests").row(0)
    assert reported is None
    assert 25 < estimated < 40
    assert "estimated tokens" in store.spend_totals().sentence()


@pytest.mark.parametrize(
    "text",
    [
        Path(argparse.__file__).read_text(encoding="utf-8"),
        json.dumps([{"id": number * 7919, "status": "open", "owner": f"user{number}"} for number in range(400)]),
        "注文は明日の午後に発送されます。" * 300,
        " " * 10**6,
    ],
    ids=["code", "json", "japanese", "spaces"],
)
def test_a_long_text_is_estimated_closely_and_a_short_one_is_exact(text):
    assert estimate_utf8(text.encode()) == pytest.approx(count_tokens(text), rel=0.08)
    assert estimate_utf8(text[:600].encode()) == count_tokens(text[:600])
