from menus import by, drafted, history, wordy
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
