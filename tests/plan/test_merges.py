from pathlib import Path
from random import Random

import jsonschema_rs
import pytest
from mcp.types import Tool

import toolsift
from menus import by, catalog, drafted, history, mcp, wordy
from traces import chat, load, tool

OPERATIONS = [
    ("get", "ticket", "Get one ticket.", ["ticket_id"]),
    ("list", "ticket", "List the open tickets.", []),
    ("get", "ticket history", "Get the changes made to a ticket.", ["ticket_id"]),
    ("create", "ticket", "Create a ticket.", ["title"]),
    ("update", "ticket", "Change the fields of a ticket.", ["ticket_id", "title"]),
    ("assign", "ticket", "Give a ticket to a person.", ["ticket_id", "person"]),
    ("delete", "ticket", "Delete a ticket.", ["ticket_id"]),
    ("get", "invoice", "Get one invoice.", ["invoice_id"]),
    ("list", "invoice", "List the invoices of a month.", ["month"]),
    ("get", "forecast", "Get tomorrow's weather.", ["city"]),
]
STYLES = {
    "snake": lambda verb, nouns: "_".join([verb, *nouns]),
    "kebab": lambda verb, nouns: "-".join([verb, *nouns]),
    "camel": lambda verb, nouns: verb + "".join(map(str.capitalize, nouns)),
    "pascal": lambda verb, nouns: "".join(map(str.capitalize, [verb, *nouns])),
    "noun_verb": lambda verb, nouns: "_".join([*nouns, verb]),
    "dotted": lambda verb, nouns: ".".join([*nouns, verb]),
    "prefixed": lambda verb, nouns: "_".join(["acme", verb, *nouns]),
    "prefixed_noun_verb": lambda verb, nouns: "_".join(["acme", *nouns, verb]),
    "mcp": lambda verb, nouns: "mcp__acme__" + "_".join([verb, *nouns]),
}


def desk(spell=STYLES["snake"]):
    return [
        wordy(spell(verb, noun.split()), description, required, **dict.fromkeys(required, "string"))
        for verb, noun, description, required in OPERATIONS
    ]


def groups(store, **options):
    return {frozenset(tools) for tools in store.collapse(**options).filter(kind="merge")["tools"].to_list()}


def test_reads_and_writes_of_a_subject_merge_in_any_naming_style(store):
    """Each style is a server of its own."""
    load(store, *(catalog(*desk(spell), server=style) for style, spell in STYLES.items()))
    merges, apart = store.collapse(), store.kept_apart()
    for style, spell in STYLES.items():
        names = [each["function"]["name"] for each in desk(spell)]
        found = set(map(frozenset, merges.filter(server=style)["tools"].to_list()))
        assert found == {frozenset(names[0:3]), frozenset(names[3:6]), frozenset(names[7:9])}, style
        assert apart.filter(server=style).select("tool", "cause").rows() == [(names[6], "destructive")], style


def test_a_draft_is_named_in_the_style_of_its_tools(store):
    load(store, catalog(*desk(STYLES["camel"])))
    assert set(store.collapse()["name"]) == {"ticketRead", "ticketWrite", "invoiceRead"}


def test_an_id_parameter_gives_the_subject_where_the_name_does_not(store):
    tools = [
        wordy("add_comment", "Comment on an issue.", ["issue_key", "body"], issue_key="string", body="string"),
        wordy("assign_issue", "Assign an issue.", ["issue_key", "to"], issue_key="string", to="string"),
        wordy("add_product", "Put a product on sale.", ["sku"], sku="string"),
    ]
    load(store, catalog(*tools))
    assert groups(store) == {frozenset({"add_comment", "assign_issue"})}


def test_prefixes_keep_two_systems_apart(store):
    names = [f"{system}_{name}" for system in ("jira", "wiki") for name in ("get_user", "list_users", "get_space")]
    load(store, catalog(*(wordy(name, name.replace("_", " ") + ".", q="string") for name in names)))
    assert all(len({name[:4] for name in group}) == 1 for group in groups(store))
    assert any({"jira_get_user", "jira_list_users"} <= group for group in groups(store))


@pytest.mark.parametrize(
    "names",
    [
        ["obtener_pedido", "listar_pedidos", "crear_pedido", "actualizar_pedido", "eliminar_pedido"],
        ["获取订单", "查询订单", "创建订单", "修改订单", "删除订单"],
    ],
)
def test_verbs_of_other_languages_tell_reads_from_writes(store, names):
    load(store, catalog(*(wordy(name, "-", ref="string") for name in names)))
    assert groups(store) == {frozenset(names[:2]), frozenset(names[2:4])}


def test_one_operation_written_out_for_each_format_merges(store):
    names = ["fetch_html", "fetch_json", "fetch_markdown"]
    load(store, catalog(*(tool(name, f"Fetch a web page as {name[6:]}.", ["url"], url="string") for name in names)))
    [row] = store.collapse().to_dicts()
    assert drafted(row)["inputSchema"]["properties"]["action"]["enum"] == ["html", "json", "markdown"]


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (mcp(wordy("archive_ticket", "Archive a ticket.", ticket_id="string"), destructiveHint=True), "destructive"),
        (wordy("close_ticket", "Close a ticket. Requires a manager's approval.", ticket_id="string"), "approval"),
        (wordy("send_ticket", "Mail a ticket to the customer.", ticket_id="string"), "failure_mode"),
        (wordy("edit_ticket", "Edit a ticket.", action={"enum": ["a", "b"]}, ticket_id="string"), "already_merged"),
    ],
)
def test_what_differs_in_permission_or_failure_stays_apart(store, extra, cause):
    load(store, catalog(*desk()[3:6], extra))
    assert groups(store) == {frozenset({"create_ticket", "update_ticket", "assign_ticket"})}
    [row] = store.kept_apart().to_dicts()
    assert (row["cause"], row["apart_from"]) == (cause, ["assign_ticket", "create_ticket", "update_ticket"])


def test_settings_name_the_tools_with_their_own_approval(tmp_path):
    Path("toolsift.toml").write_text('[plan]\nseparately_approved = ["create_*"]')
    store = toolsift.open(tmp_path / "toolsift.duckdb")
    load(store, catalog(*desk()[3:6]))
    assert groups(store) == {frozenset({"update_ticket", "assign_ticket"})}
    assert store.kept_apart().select("tool", "cause").rows() == [("create_ticket", "approval")]


def test_a_merge_gives_no_agent_a_tool_that_it_lacked(store):
    create, update, assign = desk()[3:6]
    lead = history([create, update, assign], [["create_ticket"]], agent="lead")
    load(store, *lead, *history([create, update], [["update_ticket"]], agent="intern", prefix="i"))
    assert groups(store) == {frozenset({"create_ticket", "update_ticket"})}
    assert store.kept_apart().select("tool", "cause").rows() == [("assign_ticket", "agents")]


def mixups(wrong, right):
    return [
        [(wrong, {"query": f"kim{n}@example.com"}, []), (right, {"query": f"kim{n}@example.com"}, [{"id": f"u{n}"}])]
        for n in range(3)
    ]


def test_confused_tools_on_two_servers_are_reported_and_not_merged(store):
    docs, people = tool("search_documents", "Search.", query="string"), tool("find_person", "Search.", query="string")
    load(store, catalog(docs, server="wiki"), catalog(people, server="crm"))
    load(store, *history(None, mixups("search_documents", "find_person")))
    assert groups(store) == set()
    [row] = store.kept_apart().to_dicts()
    assert (row["tool"], row["apart_from"], row["cause"]) == ("find_person", ["search_documents"], "server")
    assert "confused 3 times" in row["reason"]


def test_no_group_outgrows_the_limit_in_a_large_catalog(store):
    tools = [
        tool(
            f"{verb}_{thing}{number}_{part}",
            f"{verb} the {part} of a {thing}.",
            [f"{thing}_id"],
            **{f"{thing}_id": "string"},
        )
        for thing in ("order", "parcel")
        for number, part in enumerate(["name", "state", "owner", "price", "weight", "label", "route", "origin"])
        for verb in ("get", "list", "update")
    ]
    load(store, catalog(*tools))
    found = groups(store)
    assert max(map(len, found)) <= 10
    assert sum(map(len, found)) == len(set().union(*found)) > 40


@pytest.mark.parametrize("style", ["action", "type"])
def test_a_draft_accepts_each_call_that_its_tools_did(store, style):
    note = {"$ref": "#/$defs/Note"}
    first = mcp(tool("create_ticket", "Create a ticket.", ["type", "note"], type={"enum": ["bug"]}, note=note))
    first["inputSchema"]["$defs"] = {"Note": {"type": "dict", "properties": {"reply": note, "title": {"type": "str"}}}}
    second = tool("update_ticket", "Edit a ticket.", ["ticket_id"], ticket_id="integer", note="string", size="float")
    third = tool("assign_ticket", "Assign a ticket.", ["ticket_id"], ticket_id="string", action="boolean")
    load(store, catalog(first, second, third))
    calls = {
        "create": {"type": "bug", "note": {"title": "a", "reply": {"reply": {}}}},
        "update": {"ticket_id": 7, "note": "b", "size": 1.5},
        "assign": {"ticket_id": "T-7", "action": True},
    }

    [row] = store.collapse(style=style).to_dicts()
    schema = drafted(row)["inputSchema"]
    assert jsonschema_rs.meta.is_valid(schema)
    for action, arguments in calls.items():
        assert jsonschema_rs.is_valid(schema, {"operation": action, **arguments})
    assert not jsonschema_rs.is_valid(schema, {"operation": "create", "note": {"title": 5}})
    assert not jsonschema_rs.is_valid(schema, {"operation": "burn"})
    assert "must check note, ticket_id and type" in row["gives_up"]
    assert jsonschema_rs.is_valid(schema, {"operation": "help"}) == (style == "type") == (row["help"] is not None)


def test_a_draft_keeps_cautions_and_the_arguments_of_a_docstring(store):
    docstring = (
        "Edit a ticket.\n\nNever edit a closed one.\nSee the guide.\n\nArgs:\n    title (str): The new\n      title."
    )
    load(store, catalog(tool("update_ticket", docstring, title="string"), desk()[5]))
    definition = drafted(store.collapse().row(0, named=True))
    assert "Never edit a closed one." in definition["description"]
    assert "Args" not in definition["description"]
    assert definition["inputSchema"]["properties"]["title"]["description"] == "The new title."


def test_tools_known_by_name_alone_merge_with_no_figures(store):
    load(store, chat("c", "Hi", ("get_ticket", {}, "a"), "More", ("list_tickets", {}, "b")))
    [row] = store.collapse().to_dicts()
    assert (row["tools"], row["tokens_saved"], row["definition"]) == (["get_ticket", "list_tickets"], None, None)


def test_breadth_flags_a_monolith_and_actions_never_used(store):
    notes = tool("notes", "Notes.", ["type"], type={"enum": ["help", "get", "list", "create", "delete"]})
    everything = tool("admin", "Anything.", ["action"], action={"enum": [f"get_{letter}" for letter in "abcdefghijk"]})
    calls = [("notes", {"type": kind}, "ok") for kind in ("get", "create")]
    load(store, *history([notes, everything], [calls] * 15))
    rows = by(store.breadth(), "tool")
    assert (rows["admin"]["is_too_broad"], rows["admin"]["unused_actions"]) == (True, None)
    assert (rows["notes"]["is_too_broad"], rows["notes"]["unused_actions"]) == (False, ["help", "list", "delete"])
    assert "Move delete" in rows["notes"]["advice"]
    assert "No use of list in 30 calls: drop" in rows["notes"]["advice"]


def test_odd_names_and_schemas_give_valid_drafts_or_none(store):
    random = Random(5)
    values = [None, True, 3, "x", [], ["a"], {}, {"type": "string"}, {"$ref": "#"}, {"$ref": "#/properties/a"}]
    keywords = ["type", "enum", "items", "anyOf", "required", "properties", "description", "default", "$ref", "title"]
    words = ["get", "list", "update", "order", "Order", "_", "-", "9", "é", "订单", "to", "and", "help", "<b>"]

    def schema():
        return {random.choice(keywords): random.choice(values) for _ in range(random.randrange(3))}

    tools = {
        "_".join(random.choices(words, k=random.randint(1, 3))): {
            "description": random.choice(["", "\n" * 5000, "a: b", "Reads.\n- one\n- two"]),
            "inputSchema": {"properties": {name: schema() for name in random.sample(["a", "type", "action"], 2)}}
            | (schema() if random.random() < 0.2 else {}),
        }
        for _ in range(300)
    }
    load(store, catalog(*({"name": name} | rest for name, rest in tools.items())))
    for style in ("action", "type"):
        drafts = [drafted(row) for row in store.collapse(style=style).to_dicts()]
        assert all(jsonschema_rs.meta.is_valid(draft["inputSchema"]) for draft in drafts)
        assert len({draft["name"] for draft in drafts} - tools.keys()) == len(drafts) > 3
    assert "invalid_schema" in store.lint()["rule"]
    assert store.planned().mapping.height == len(tools)


@pytest.mark.parametrize("style", ["action", "type"])
def test_warnings_survive_a_merge(store, style):
    tags = {"type": "array", "description": "The ticket's tags."}
    load(
        store,
        catalog(
            wordy("update_ticket", "Edit a ticket. This replaces all existing tags; use add_ticket_tags.", tags=tags),
            wordy(
                "add_ticket_tags",
                "Tag a ticket. Watchers get an SMS each time.",
                tags=tags | {"description": "The ticket's tags. Each costs a credit."},
            ),
            wordy(
                "create_ticket", "File a ticket.", tags=tags | {"description": "The ticket's tags. They cannot change."}
            ),
        ),
    )
    [row] = store.collapse(style=style).to_dicts()
    assert all(text in row["definition"] for text in ("replaces all existing tags", "They cannot change"))
    assert all(text in (row["help"] or row["definition"]) for text in ("Watchers get an SMS", "costs a credit"))
    assert "add_ticket_tags" not in row["definition"]


def test_a_draft_is_named_for_what_is_inside_it(store):
    searches = [wordy(f"search_{thing}", "Search by words.", ["query"], query="string") for thing in ("orgs", "users")]
    merged = tool("ticket_read", "Read.", ["action"], action={"enum": ["comments", "links"]})
    load(store, catalog(*searches, *desk()[:2], merged))
    assert set(store.collapse()["name"]) == {"search_orgs_or_users", "ticket_get_or_list"}


def test_a_merge_that_saves_next_to_nothing_is_no_step(store):
    terse = [tool(name, "Read one or more tags of a shop.", tag_id="string") for name in ("get_tag", "list_tags")]
    load(store, catalog(*terse, *desk()[:3]))
    assert store.plan()["step_id"].to_list() == ["merge:ticket_read"]


def test_any_providers_tools_are_exported_as_valid_mcp(store):
    strict = tool("send_fax", "Fax it.", ["to"], to="string")
    strict["function"]["strict"] = True
    gemini = {"name": "roll_dice", "parameters": {"type": "OBJECT", "properties": {"sides": {"type": "INTEGER"}}}}
    load(store, {"tools": [strict, gemini, {"name": "ring_bell", "description": "Ring."}]})
    tools = {Tool.model_validate(each).name: each for each in store.planned().catalog[0]["tools"]}
    assert tools["send_fax"] == mcp(strict) | {"strict": True}
    assert tools["roll_dice"]["inputSchema"] == {"type": "object", "properties": {"sides": {"type": "integer"}}}
    assert tools["ring_bell"]["inputSchema"] == {"type": "object"}
