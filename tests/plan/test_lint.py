import pytest

import toolsift
from menus import MANUAL, catalog, history, mcp
from toolsift_queries.lint import observed
from traces import load, tool


def text(description, **more):
    return {"type": "string", "description": description, **more}


def closed(name, description="Look up one order by its number.", required=(), hints=None, **properties):
    """A definition with no flaw but those that its arguments give it."""
    definition = mcp(tool(name, description, required, **properties), **(hints or {}))
    definition["inputSchema"]["additionalProperties"] = False
    return definition


def rules(store):
    return store.lint().select("rule", "tool", "parameter").rows()


FLAWED = {
    ("endpoint_name", "get_v2_customers_by_id", None): {},
    ("endpoint_name", "post_orders_bulk", None): {},
    ("no_description", "get_parcel", None): {"description": " "},
    ("thin_description", "get_label", None): {"description": "Get a label."},
    ("long_description", "get_manual", None): {"description": MANUAL * 12},
    ("invalid_schema", "get_rate", "size"): {"size": {"type": "number", "minimum": "one"}},
    ("invalid_schema", "get_zone", "id"): {"required": ["id"], "zone": text("A zone.")},
    ("missing_enum", "list_carts", "state"): {"state": text("One of open, paid or void.")},
    ("missing_enum", "list_bins", "unit"): {"unit": text("The unit ('kg', 'lb')")},
    ("missing_enum", "manage_pallet", "operation"): {"required": ["operation"], "operation": text("What to do.")},
    ("undescribed_parameter", "get_route", "leg"): {"leg": "string"},
    ("many_required", "create_shipment", None): {"required": "abcd", **dict.fromkeys("abcd", text("A part."))},
    ("danger_flag", "delete_records", "confirm"): {"confirm": {"type": "boolean", "description": "Sure?"}},
    ("hidden_danger", "memos", "action"): {"action": {"enum": ["get", "delete"]}},
    ("too_broad", "admin", None): {"action": {"enum": list("abcdefghijk")}},
    ("wrong_hint", "update_depot", None): {"hints": {"readOnlyHint": True}},
}


def test_each_flaw_of_a_definition_is_found_and_nothing_else(store):
    load(store, catalog(*(closed(name, **options) for (_, name, _), options in FLAWED.items())))
    found = [row for row in rules(store) if row[0] != "no_negative_clause"]
    assert sorted(found, key=str) == sorted([*FLAWED, ("too_many_tools", None, None)], key=str)
    assert store.lint()["severity"].unique(maintain_order=True).to_list() == ["error", "warning", "note"]


def test_sound_definitions_pass(store):
    tools = [
        closed("post_message", "Post to a channel.", channel=text("Such as 'dev' or 'ops'.")),
        closed("find_user", "Find who has an address.", ["email"], email={"type": "string", "format": "email"}),
        closed("get_report", "Fetch the weekly figures.", force={"type": "boolean", "description": "Skip the cache."}),
        closed(
            "move_card", "Reorder a board.", to=text("Give 'above' or 'below'."), above=text("Id"), below=text("Id")
        ),
    ]
    load(store, catalog(*tools))
    assert rules(store) == []


def test_an_open_schema_is_a_note(store):
    load(store, catalog(tool("get_order", "Look up by number.", number=text("Its number."))))
    assert store.lint().select("rule", "severity").rows() == [("open_schema", "note")]
    assert store.lint(rule="overlap").is_empty()
    with pytest.raises(toolsift.ToolsiftError, match="no lint rule"):
        store.lint(rule="overlaps")


@pytest.mark.parametrize(("clause", "found"), [("", ["overlap"]), (" Do not use it for drafts.", [])])
def test_tools_that_answer_the_same_request_overlap_until_they_say_how_they_differ(store, clause, found):
    load(
        store,
        catalog(*(closed(name, "Show the text of a saved note." + clause) for name in ("read_note", "view_note"))),
    )
    assert store.lint()["rule"].to_list() == found


def test_two_servers_with_the_same_tools_are_one_flaw(store):
    tools = [closed(name, f"Work with the {name[5:]} on disk.") for name in ("read_file", "list_folder", "move_link")]
    load(store, catalog(*tools, server="disk"), catalog(*tools, closed("search", "Look for text."), server="shell"))
    assert store.lint()["rule"].to_list() == ["overlapping_servers", "vague_name"]


def test_free_text_with_few_values_in_the_traces_is_an_enum(store):
    tools = [closed("list_orders", state=text("Its state."), note=text("Words."), customer=text("Who."))]
    runs = [
        [("list_orders", {"state": ["open", "paid"][n % 2], "note": "ab" * (n + 1), "customer": "xy"[n % 2]}, [n])]
        for n in range(24)
    ]
    load(store, catalog(*tools), *history(None, runs))
    [row] = store.lint().to_dicts()
    assert (row["rule"], row["parameter"]) == ("missing_enum", "state")
    assert '"open" and "paid"' in row["evidence"]


def test_values_are_sampled_from_the_newest_calls(store, monkeypatch):
    monkeypatch.setattr(observed, "SAMPLE_CALLS", 24)
    tools = [closed("list_orders", state=text("Its state."))]
    old = [[("list_orders", {"state": "ab" * (n + 1)}, [n])] for n in range(12)]
    new = [[("list_orders", {"state": ["open", "paid"][n % 2]}, [n])] for n in range(30)]
    load(store, catalog(*tools), *history(None, old, days=4), *history(None, new, days=8, first_day=8, prefix="d"))
    assert 'a sample of 24 calls that worked holds only "open" and "paid"' in store.lint()["evidence"].item()


@pytest.mark.parametrize(
    ("error", "found"),
    [
        ({"error": "not found"}, ["error_without_fix"]),
        ({"error": "No such order. Call list_orders for the numbers."}, []),
        ({"error": "Permission denied"}, []),
    ],
)
def test_an_error_should_name_its_fix(store, error, found):
    load(store, catalog(closed("get_order")), *history(None, [[("get_order", {}, error)]] * 3))
    assert store.lint()["rule"].to_list() == found


def test_flaws_that_explain_findings_come_first(store):
    tools = [closed("get_parcel", ""), closed("update_order", "Change where it goes.", to=text("A town."))]
    runs = [[("update_order", {"to": f"Town {n}"}, {"ok": True, "updated": 0})] for n in range(4)]
    load(store, catalog(*tools), *history(None, runs))
    assert store.lint().select("rule", "findings", "calls").rows() == [
        ("false_success", 4, 4),
        ("no_description", 0, 0),
    ]


def test_mistakes_made_under_an_older_definition_are_no_mark_against_the_new_one(store):
    def menu(description):
        return [tool("list_orders", "Show what was bought.", state=text(description, enum=["open", "paid"]))]

    wrong, right = ([("list_orders", {"state": state}, [1])] for state in ("Open", "open"))
    load(store, *history(menu("Its state."), [wrong] * 8, days=8))
    assert store.lint().select("rule", "findings").row(0) == ("loose_parameter", 8)
    load(store, *history(menu("Its state, in lower case."), [right] * 8, days=8, first_day=8, prefix="d"))
    assert store.lint()["findings"].sum() == 0
