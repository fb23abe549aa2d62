from contextlib import chdir

import pytest

import toolsift
from menus import decide, history
from shop_server import TOOLS, answer, arguments_for
from traces import load


def call(name, **arguments):
    arguments = arguments_for(name) | arguments
    return name, arguments, answer(name, arguments)


@pytest.fixture(scope="session")
def planned_shop(tmp_path_factory):
    """A store and its export, with a step of every kind. Packers walk from an order to its parcel."""
    folder = tmp_path_factory.mktemp("planned")
    packing = [
        [call("get_order", order_id=f"order-{n}"), call("get_parcel", parcel_id=f"parcel-0-of-order-{n}")]
        for n in range(50)
    ]
    billing = [[call(f"{('get', 'list', 'search')[n % 3]}_invoice")] for n in range(50)]
    with chdir(folder):
        decide(("delete_coupon", "delete"), ("delete_review", "defer"), ("delete_shelf", "defer"))
        store = toolsift.open("toolsift.duckdb")
        load(store, {"server": "shop", "tools": list(TOOLS.values())})
        load(
            store,
            *history(None, packing, flow="packing", days=2),
            *history(None, billing, flow="billing", days=2, prefix="b"),
        )
        store.export_plan("menu")
        store.export_plan("typed", style="type")
    return folder


@pytest.fixture
def anyio_backend():
    return "asyncio"
