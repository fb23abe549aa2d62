"""Calls that went nowhere, and repetition that is how a job is done."""

import pytest

OK = {"ok": True}
STOCK = "get_stock", {"sku": "A"}, {"count": 4}


def searches(name, parameter, values, result):
    return [(name, {parameter: value}, result(value) if callable(result) else result) for value in values]


def polls(*results, name="getRollout"):
    return [(name, {"id": "r1"}, result) for result in results]


WORDINGS = ("sick pay", "illness benefit", "paid absence", "sickness")
SITES = ("leeds", "york", "hull", "bath")

CASES = {
    "identical": ("identical_repeat@0", "Stock?", *[STOCK] * 3),
    "twice": ("", *[STOCK] * 2),
    "1,500 times": ("identical_repeat@0", *[STOCK] * 1500),
    "1,500 polls": ("identical_repeat@0", *polls(*[{"status": "pending"}] * 1500)),
    "with reads between": ("identical_repeat@0", STOCK, ("get_price", {}, "4"), STOCK, ("get_name", {}, "Pen"), STOCK),
    "new request ids": (
        "identical_repeat@0",
        *polls(*({"n": 1, "ResponseMetadata": {"RequestId": f"a{n}-f"}} for n in range(3))),
    ),
    "new times": (
        "identical_repeat@0",
        *polls(*({"n": 1, "generatedAt": f"2031-03-04T10:00:0{n}Z"} for n in range(3))),
    ),
    "new clock times": (
        "identical_repeat@0",
        *polls(*(f"1,400 as of 10:31:1{n}" for n in range(3)), name="get_deposit"),
    ),
    "a click that keeps failing": ("identical_repeat@0", *[("click", {"ref": "e2"}, "### Error\nNot visible")] * 3),
    "new codes": ("identical_repeat@0", *polls(*({"n": 1, "vorgang": f"4140c296{n}e"} for n in range(3)))),
    "new things made": ("", *polls(*({"id": f"tok_4140c296{n}e"} for n in range(3)), name="create_token")),
    "a settled state": (
        "identical_repeat@0",
        "Where is it?",
        *polls(*[{"status": "Running", "node": "n1"}] * 3, name="get_pod"),
    ),
    "the same refusal": ("identical_repeat@0", *[("refund", {"id": 1}, {"error": "Too old"})] * 3),
    "the same message": ("identical_repeat@0", *[("send_sms", {"to": "kim"}, OK)] * 3),
    "asked again": ("", "Stock?", STOCK, "Now?", STOCK, "And now?", STOCK),
    "after each write": ("", STOCK, ("add_note", {"n": 1}, OK), STOCK, ("add_note", {"n": 2}, OK), STOCK),
    "after each unknown tool": ("", STOCK, ("boka", {"n": 1}, OK), STOCK, ("boka", {"n": 2}, OK), STOCK),
    "polling": ("", *polls("läuft", "läuft", "läuft", "fertig")),
    "polling in any words": ("", *polls("kesken", "kesken", "kesken", "kesken", "valmis")),
    "polling, unfinished": ("", ("start_rollout", {}, OK), *polls(*[{"phase": "Progressing"}] * 4)),
    "polling two jobs": ("", *[("job_status", {"id": n}, "running") for n in (1, 2, 1, 2, 1, 2)]),
    "polling with sleeps": ("", *[STOCK, ("sleep", {"seconds": 30}, OK)] * 4),
    "retries": ("", *polls(*["Error: 503 Service Unavailable"] * 3)),
    "scrolling": ("", *[("scroll_down", {}, OK)] * 4),
    "batches": (
        "",
        *[("purge_queue", {"max": 100}, {"deleted": 100, "more": True})] * 3,
        ("purge_queue", {"max": 100}, {"deleted": 7}),
    ),
    "masked secrets": ("", *[("connect", {"url": f"postgresql://app:hunter{n}pass@db/x"}, OK) for n in range(3)]),
    "to and fro": ("oscillation@0", *[STOCK, ("get_price", {"sku": "A"}, {"price": 2})] * 3),
    "on and off": ("oscillation@0", *[("set_flag", {"on": n % 2 == 0}, {"version": n}) for n in range(6)]),
    "add and remove": ("oscillation@0", *[("addToCart", {"sku": "A"}, OK), ("removeFromCart", {"sku": "A"}, OK)] * 3),
    "three round": ("oscillation@0", *[(name, {}, name) for name in ("get_a", "get_b", "get_c")] * 2),
    "a queue": ("", *[call for n in range(3) for call in (("receive", {}, {"job": n}), ("ack", {}, OK))]),
    "rewording": (
        "fruitless_rewording@0",
        "Do I get paid when ill?",
        *searches("kb.search", "q", WORDINGS, {"hits": []}),
    ),
    "rewording, echoed": (
        "fruitless_rewording@0",
        *searches("kb.search", "q", WORDINGS, lambda q: f"Ei tuloksia haulle '{q}'"),
    ),
    "rewording, any words": ("fruitless_rewording@0", *searches("hae", "q", WORDINGS, "Tyhjä tulos")),
    "rewording, then found": (
        "fruitless_rewording@0",
        *searches("kb.search", "q", WORDINGS, []),
        ("kb.search", {"q": "leave"}, ["a"]),
    ),
    "rewording a filter": ("fruitless_rewording@0", *searches("list_products", "name", WORDINGS, [])),
    "one rewording": ("", *searches("kb.search", "q", WORDINGS[:1], []), ("kb.search", {"q": "leave"}, ["a"])),
    "the user's list": ("", "Anything on leeds, york, hull or bath?", *searches("kb.search", "q", SITES, [])),
    "assembly": (
        "manual_assembly@0",
        "Which site has most vans?",
        *searches("listVans", "site", SITES, lambda site: [site + "-1"]),
    ),
    "assembly by plural": (
        "manual_assembly@0",
        *searches("get_vans", "site", SITES, lambda site: {"vans": [site + "-1"], "count": 1}),
    ),
    "assembly in spanish": (
        "manual_assembly@0",
        *searches("listar_furgonetas", "sede", SITES, lambda site: f"{site}: 2"),
    ),
    "assembly, unknown verb": (
        "manual_assembly@0",
        *searches("ajoneuvot", "paikka", SITES, lambda site: [site + "-1"]),
    ),
    "pages": ("", *searches("listVans", "pageToken", "abcde", lambda page: [page])),
    "pages by any name": (
        "",
        *[("listVans", {"seuraava": f"tok{n}x"}, {"vans": [n], "jatko": f"tok{n + 1}x"}) for n in range(5)],
    ),
    "pages by position": ("", *[("listVans", {"from": n * 50, "size": 50}, [n]) for n in range(5)]),
    "several ids": ("", *searches("get_van", "id", "abcde", lambda van: {"id": van, "seats": [1, 2]})),
    "lookups by id": ("", *searches("lookup_van", "plate", SITES, lambda plate: {"plate": plate, "seats": 3})),
    "four subjects": ("", *[(f"list_{name}", {}, [name]) for name in ("vans", "sites", "staff", "shifts")]),
    "exploring code": (
        "",
        *searches("Grep", "pattern", ("a", "b", "c"), "x.py"),
        *searches("Glob", "pattern", ("*.py", "*.md"), "y"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_findings(found, name):
    assert found[name] == CASES[name][0]
