from menus import by, catalog, decide, drafted, history, wordy
from traces import load

TOOLS = [
    wordy("find_account", "Find an account.", ["email"], email="string"),
    wordy("get_contract", "Get a contract.", ["contract_id"], contract_id="string"),
    wordy("get_balance", "Get what is owed.", ["ledger"], ledger="string", currency="string"),
    wordy("update_contract", "Change a contract.", ["contract_id", "text"], contract_id="string", text="string"),
    wordy("search_help", "Search the manual.", ["query"], query="string"),
]


def walk(n):
    return [
        ("find_account", {"email": f"kim{n}@example.com"}, {"contract": f"con_{n}"}),
        ("get_contract", {"contract_id": f"con_{n}"}, f"Contract con_{n}, billed to ledger led_{n}."),
        ("get_balance", {"ledger": f"led_{n}"}, {"owed": n}),
    ]


def chains(store):
    return store.collapse().filter(kind="chain").to_dicts()


def test_a_chain_names_the_ids_carried_and_the_round_trips_saved(store):
    load(store, *history(TOOLS, [walk(n) for n in range(9)] + [walk(9)[:2]]))
    [chain] = chains(store)
    assert chain["tools"] == ["find_account", "get_contract", "get_balance"]
    assert chain["carried"] == ["contract_id", "ledger"]
    assert (chain["walks"], chain["follow_share"], chain["round_trips_saved"]) == (9, 0.9, 19)
    schema = drafted(chain)["inputSchema"]
    assert (list(schema["properties"]), schema["required"]) == (
        ["email", "contract_id", "ledger", "currency"],
        ["email"],
    )


def test_a_chain_ends_where_the_model_starts_to_choose(store):
    load(store, *history(TOOLS, [walk(n)[: 2 + n % 2] for n in range(12)]))
    assert [chain["tools"] for chain in chains(store)] == [["find_account", "get_contract"]]


def test_a_chain_is_at_most_five_long(store):
    names = [f"get_{thing}" for thing in ("team", "board", "card", "file", "page", "line")]
    tools = [wordy(name, "Look up.", ["ref"], ref="string") for name in names]
    runs = [[(name, {"ref": f"r{n}-{i}"}, {"next": f"r{n}-{i + 1}"}) for i, name in enumerate(names)] for n in range(6)]
    load(store, *history(tools, runs))
    assert [chain["tools"] for chain in chains(store)] == [names[:5]]


def test_a_repeated_call_does_not_break_a_chain(store):
    load(store, *history(TOOLS, [[walk(n)[0], walk(n)[1], walk(n)[1], walk(n)[2]] for n in range(6)]))
    assert [(chain["walks"], chain["calls"]) for chain in chains(store)] == [(6, 24)]


def test_a_call_that_the_model_has_to_compose_is_no_link(store):
    load(store, *history(TOOLS, [[walk(n)[0], ("search_help", {"query": f"why {n}"}, "…")] for n in range(8)]))
    assert chains(store) == []


def test_a_user_turn_breaks_a_chain(store):
    conversations = history(TOOLS, [walk(n)[:2] for n in range(8)])
    for conversation in conversations:
        conversation["messages"].insert(3, {"role": "user", "content": "And the contract?"})
    load(store, *conversations)
    assert chains(store) == []


def test_a_write_after_a_read_stays_a_step_of_its_own(store):
    runs = [[walk(n)[0], ("update_contract", {"contract_id": f"con_{n}", "text": "x"}, {"n": 1})] for n in range(8)]
    load(store, *history(TOOLS, runs))
    assert chains(store) == []
    assert "follows find_account 100%" in " ".join(store.kept_apart().filter(tool="update_contract")["reason"])


def test_a_tool_that_is_also_used_alone_outlives_its_chain(store):
    load(store, *history(TOOLS, [walk(n) for n in range(10)] + [walk(n)[2:] for n in range(10, 15)]))
    planned = store.planned()
    fates = {name: row["fate"] for name, row in by(planned.mapping, "tool").items()}
    assert [fates[call[0]] for call in walk(0)] == ["chained", "chained", "kept"]
    assert planned.steps.select("kind", "round_trips_saved", "conversations_lacking").rows() == [("chain", 20, 0)]


def test_no_chain_passes_an_id_that_the_model_picked_from_several(store):
    tools = [wordy("list_plans", "Each plan's name and contract."), TOOLS[1]]
    listing = {f"Plan {n}": f"con_{n}" for n in range(20)}
    runs = [[("list_plans", {}, listing), ("get_contract", {"contract_id": f"con_{n}"}, "…")] for n in range(9)]
    load(store, *history(tools, runs))
    assert chains(store) == []
    assert store.kept_apart().select("tool", "cause").rows() == [("get_contract", "choice")]


def test_a_name_that_takes_another_value_in_each_step_is_two_parameters(store):
    tools = [
        wordy("find_account", "Find an account.", ["email"], email="string", limit="integer", zone="string"),
        wordy("list_notices", "List notices.", ["account"], account="integer", limit="integer", zone="string"),
    ]
    runs = [
        [
            (
                "find_account",
                {"email": f"{n}@example.com", "limit": 1, "zone": "eu"},
                f"Found.\nAccount no: {9000 + n}.",
            ),
            ("list_notices", {"account": 9000 + n, "limit": 20 + n, "zone": "eu"}, "None today."),
        ]
        for n in range(8)
    ]
    load(store, *history(tools, runs))
    [chain] = chains(store)
    assert list(drafted(chain)["inputSchema"]["properties"]) == [
        "email",
        "limit",
        "zone",
        "account",
        "list_notices_limit",
    ]
    assert (store.replay().affected, store.replay().share) == (16, 1)


def test_a_retry_inside_a_walk_replays_as_a_resumed_chain(store):
    stray = ("get_contract", {"contract_id": "con_old"}, "Contract con_old, billed to ledger led_old.")
    load(store, *history(TOOLS, [walk(n) for n in range(20)] + [[*walk(20)[:2], stray, walk("old")[2]]]))
    assert store.planned().mapping.filter(fate="chained").height == 3
    assert store.replay().share == 1


def test_a_chain_stays_on_one_server(store):
    load(store, catalog(TOOLS[0], server="crm"), catalog(TOOLS[1], server="legal"))
    load(store, *history(None, [walk(n)[:2] for n in range(8)]))
    assert chains(store) == []
    assert store.kept_apart().select("tool", "cause").rows() == [("get_contract", "server")]


def test_a_chain_that_makes_the_menu_larger_is_planned_only_by_decision(store):
    alone = [[call] for n in range(2) for call in walk(n)]
    load(store, *history(TOOLS, [walk(n) for n in range(20)] + alone))
    [chain] = chains(store)
    assert (chain["tokens_saved"] < 0, chain["step_id"]) == (True, None)
    decide(*((name, "chain", "check_account") for name in chain["tools"]))
    columns = ("step_id", "is_decided", "tool_ids", "round_trips_saved")
    assert store.plan().select(columns).rows() == [("chain:check_account", True, chain["tools"], 40)]
