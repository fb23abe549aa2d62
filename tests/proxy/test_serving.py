"""The proxy as a real process, between the official client and a real server."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import anyio
import httpx2
import psutil
import pytest
from mcp import MCPError, types

import toolsift
from shop_server import COMMAND, TOOLS, arguments_for, connect, listening, proxy_command
from toolsift_queries.planner.calls import Call
from toolsift_queries.planner.export import read_export
from traces import cli

pytestmark = [pytest.mark.slow, pytest.mark.anyio]
CHAIN = "get_parcel_for_order"
TOKEN = "a-token-of-sixteen-or-more"


async def elicit(_context, _params):
    return types.ElicitResult(action="accept", content={"name": "Kim"})


def texts(result):
    return [block.text for block in result.content]


def outcome(result):
    return result.content, result.structured_content, result.is_error


async def test_from_a_catalog_of_sixty_tools_to_a_follow_up_that_says_done():
    assert "Stored 60 tools of shop" in cli("catalog", "--", *COMMAND).stderr
    store = toolsift.open()
    store.decide("delete_coupon", "delete", "Nobody needs it.")
    store.decide("delete_shelf", "defer", "Rare.")
    store.decide(["get_basket", "list_basket", "search_basket"], "merge", "One subject.", into="basket_lookup")
    assert cli("plan", "--export", "menu").returncode == 0
    router = read_export("menu").router("shop")

    async with connect(COMMAND) as direct, connect(proxy_command("menu", "--log", "calls.jsonl")) as proxied:
        listed = {tool.name: tool for tool in (await proxied.list_tools()).tools}
        assert len(listed) == 30
        assert listed["delete_order"] == types.Tool.model_validate(TOOLS["delete_order"])
        for name in sorted(TOOLS.keys() - {"delete_coupon"}):
            new = router.rewrite(Call(name, arguments_for(name)))
            assert new.tool in listed
            assert outcome(await proxied.call_tool(*new)) == outcome(await direct.call_tool(name, arguments_for(name)))

    assert cli("ingest", "calls.jsonl").returncode == 0
    assert store.sql("select count(*) from tool_calls").item() == 59
    followed = store.decisions()
    assert set(followed["status"]) == {"done"}
    deleted = followed.filter(choice="delete").row(0, named=True)
    assert deleted["realised_tokens"] == deleted["predicted_tokens"] > 0
    assert followed["warning"].null_count() == followed.height


@pytest.mark.parametrize(
    ("front", "back", "mode"),
    [
        ("stdio", "stdio", "legacy"),
        ("stdio", "http", "auto"),
        ("http", "stdio", "auto"),
        ("http", "http", "legacy"),
    ],
)
async def test_everything_else_passes_through(planned_shop, front, back, mode):
    with ExitStack() as servers:
        upstream = [servers.enter_context(listening([*COMMAND, "http"]))] if back == "http" else COMMAND
        target = proxy_command(planned_shop / "menu", *(["--port", 0] if front == "http" else []), upstream=upstream)
        target = servers.enter_context(listening(target)) if front == "http" else target
        async with connect(target, mode=mode, elicitation_callback=elicit) as client:
            assert (client.protocol_version < "2026") == (mode == "legacy")

            def invoice(note, **options):
                return client.call_tool("invoice_read", {"action": "get", "invoice_id": "né", "note": note}, **options)

            assert (await invoice("plain")).structured_content["tool"] == "get_invoice"
            assert (await client.read_resource("shop://hours")).contents[0].text == "Nine to five."
            assert (await client.get_prompt("greet")).messages[0].content.text == "greet"
            assert (await invoice("ask")).structured_content["name"] == "Kim"
            failed = await invoice("fail")
            assert (failed.is_error, texts(failed)) == (True, ["Out of stock."])
            with pytest.raises(MCPError) as refused:
                await invoice("refuse")
            assert (refused.value.error.code, refused.value.error.data) == (-32050, {"opens": 9})

            walked = await client.call_tool(CHAIN, {"order_id": "7", "note": "ask"})
            assert [json.loads(text)["name"] for text in texts(walked)[1::2]] == ["Kim", "Kim"]
            assert json.loads(texts(walked)[3])["arguments"]["parcel_id"] == "parcel-0-of-7"

            with anyio.fail_after(60):
                with anyio.CancelScope() as waiting:

                    async def on_progress(progress, total, _message):
                        assert (progress, total) == (1, 2)
                        waiting.cancel()

                    await invoice("wait", progress_callback=on_progress)
                while not Path("cancelled").exists():
                    await anyio.sleep(0.05)
            assert not (await invoice("plain")).is_error


def exchange(command, *calls):
    """Pipes a whole session in, as a script would."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}
    messages = [{"id": "hello", "method": "initialize", "params": hello}, {"method": "notifications/initialized"}]
    messages += [{"id": "list", "method": "tools/list"}]
    messages += [
        {"id": number, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        for number, (name, arguments) in enumerate(calls)
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
    done = subprocess.run(command, input=lines, capture_output=True, text=True, timeout=120, check=False)
    return done, {reply["id"]: reply for reply in map(json.loads, done.stdout.splitlines())}


def test_a_server_that_has_changed_is_served_as_it_is_now_with_warnings(planned_shop):
    Path("drift").touch()
    done, replies = exchange(
        proxy_command(planned_shop / "menu", "--log", "no-such-folder/calls.jsonl"),
        ("get_invoice", {"ref": 7}),
        ("invoice_read", {"action": "get", "invoice_id": "7"}),
        ("invoice_read", {"action": "list"}),
    )
    listed = {tool["name"]: tool for tool in replies["list"]["result"]["tools"]}
    assert {"count_stars", "get_invoice", "get_order", "get_parcel"} <= listed.keys()
    assert not {"delete_coupon", "search_invoice", CHAIN} & listed.keys()
    assert listed["invoice_read"]["inputSchema"]["properties"]["action"]["enum"] == ["list"]
    assert "- get" not in listed["invoice_read"]["description"]
    assert [replies[number]["result"]["isError"] for number in range(3)] == [False, True, False]
    for warning in ("offered unchanged: count_stars", "itself: get_invoice and get_parcel", "server: search_invoice"):
        assert done.stderr.count(warning) == 1
    assert (done.returncode, done.stderr.count("is missing calls")) == (0, 1)


def test_a_chain_returns_what_it_did_before_it_stopped(planned_shop):
    _, replies = exchange(
        proxy_command(planned_shop / "menu", "--toolset", "packing"),
        (CHAIN, {"order_id": "split"}),
        (CHAIN, {"order_id": "7", "note": "fail"}),
        (CHAIN, {}),
    )
    split, failed, bare = ([block["text"] for block in replies[number]["result"]["content"]] for number in range(3))
    assert (split[0], "parcel_id could be" in split[2]) == ("Result of get_order:", True)
    assert failed[1:] == ["Out of stock.", f"{CHAIN} stopped: get_order failed."]
    assert "order_id (required)" in bare[0]
    assert "invoice_read" not in json.dumps(replies["list"])


@pytest.mark.parametrize("store_content", [True, False])
def test_the_log_is_masked_as_the_store_is(planned_shop, store, store_content):
    path = Path(shutil.copytree(planned_shop / "menu", "menu")) / "routes.json"
    masking = {"patterns": [r"EMP-\d+"], "store_content": store_content}
    path.write_text(json.dumps(json.loads(path.read_text()) | {"masking": masking}))
    note = "For EMP-4471, see postgresql://app:hunter2pass@db/x today"
    calls = [("invoice_read", {"action": "list", "note": each}) for each in (note, "fail")]
    _, replies = exchange(proxy_command("menu", "--log", "calls.jsonl", "--agent", "clerk"), *calls)
    assert replies[0]["result"]["structuredContent"]["arguments"]["note"] == note
    logged = Path("calls.jsonl").read_text()
    assert ("hunter2pass" in logged, "4471" in logged, "today" in logged) == (False, False, store_content)
    assert os.name == "nt" or Path("calls.jsonl").stat().st_mode & 0o077 == 0
    store.ingest("calls.jsonl")
    rows = store.sql("select tool_id, agent, arguments is not null, outcome = 'error' from tool_calls order by all")
    assert rows.rows() == [("shop/invoice_read", "clerk", store_content, is_error) for is_error in (False, True)]


def test_a_server_that_dies_fails_its_calls_and_ends_the_proxy(planned_shop):
    done, replies = exchange(proxy_command(planned_shop / "menu"), ("delete_order", {"order_id": "7", "note": "crash"}))
    assert (done.returncode, "closed the connection" in replies[0]["error"]["message"]) == (2, True)


@pytest.mark.parametrize(
    ("options", "upstream", "message"),
    [
        (["--server", "bank"], COMMAND, "plan's servers with --server: shop"),
        (["--toolset", "baking"], COMMAND, "It has billing and packing"),
        (["--port", 0, "--host", "0.0.0.0"], COMMAND, "needs a token"),
        ([], ["./no-such-server"], "cannot be started"),
    ],
)
def test_a_wrong_start_is_explained(planned_shop, options, upstream, message):
    done, _ = exchange(proxy_command(planned_shop / "menu", *options, upstream=upstream))
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_http_is_on_loopback_and_wants_its_token(planned_shop):
    command = proxy_command(planned_shop / "menu", "--port", 0, upstream=["./no-such-server"])
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "script", "version": "1"}}
    with listening(command, env=os.environ | {"TOOLSIFT_TOKEN": TOKEN}) as url, httpx2.Client(timeout=60) as http:

        def post(method="initialize", **headers):
            body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": hello}
            return http.post(url, json=body, headers={"Accept": "application/json, text/event-stream", **headers})

        bearer = {"Authorization": f"Bearer {TOKEN}"}
        assert url.startswith("http://127.0.0.1:")
        assert post().status_code == 401
        assert post(Origin="https://example.com", **bearer).status_code == 403
        assert {post("tools/list", **bearer).status_code for _ in range(70)} == {400}  # None leaves a session open.
        assert "cannot be started" in post(**bearer).text


async def test_clients_that_share_a_connection_get_their_own_answers(planned_shop):
    async def visit(url, name):
        seen = []

        async def on_progress(progress, _total, _message):
            seen.append(progress)

        async with connect(url) as client:
            arguments = {"action": "get", "invoice_id": name, "note": "progress"}
            result = await client.call_tool("invoice_read", arguments, progress_callback=on_progress)
        assert (result.structured_content["arguments"]["invoice_id"], seen) == (name, [1, 2])

    with listening(proxy_command(planned_shop / "menu", "--port", 0)) as url:
        async with anyio.create_task_group() as clients:
            for name in "abcd":
                clients.start_soon(visit, url, name)


@pytest.mark.skipif(
    not shutil.which("mcp-server-filesystem"), reason="npm i -g @modelcontextprotocol/server-filesystem"
)
async def test_a_third_party_server_answers_the_same_through_the_proxy():
    root = Path("files").absolute()
    command, text = ["mcp-server-filesystem", str(root)], str(root / "a.txt")
    calls = {
        "write_file": {"path": text, "content": "one\ntwo é\n"},
        "edit_file": {"path": text, "edits": [{"oldText": "one", "newText": "1"}]},
        "read_text_file": {"path": text, "head": 1},
        "read_media_file": {"path": text},
        "read_multiple_files": {"paths": [text, str(root / "absent")]},
        "get_file_info": {"path": str(root / "absent")},
        "create_directory": {"path": str(root / "inner")},
        "move_file": {"source": text, "destination": str(root / "inner/a.txt")},
        "search_files": {"path": str(root), "pattern": "**/*.txt"},
        "list_directory": {"path": str(root)},
        "list_directory_with_sizes": {"path": str(root / "inner"), "sortBy": "size"},
        "directory_tree": {"path": str(root)},
        "list_allowed_directories": {},
    }
    root.mkdir()
    store = toolsift.open()
    assert store.fetch_catalog(command, server="files").tools == len(calls) + 1
    store.decide("read_file", "delete", "Its server has deprecated it.")
    store.export_plan("menu")
    router = read_export("menu").router("files")

    async def run(target, rewrite):
        shutil.rmtree(root)
        root.mkdir()
        async with connect(target) as client:
            return [outcome(await client.call_tool(*rewrite(Call(*call)))) for call in calls.items()]

    assert len(router.listed) < len(calls)
    proxied = await run(proxy_command("menu", "--log", "calls.jsonl", upstream=command), router.rewrite)
    assert proxied == await run(command, tuple)
    store.ingest("calls.jsonl")
    [followed] = store.decisions().to_dicts()
    assert (followed["status"], followed["realised_tokens"]) == ("done", followed["predicted_tokens"])


async def test_a_change_is_announced_and_followed_and_no_server_outlives_its_session(planned_shop):
    def servers():
        children = psutil.Process().children(recursive=True)
        return [child for child in children if child.status() != "zombie" and child.cmdline()[1:2] == COMMAND[1:]]

    with listening(proxy_command(planned_shop / "menu", "--port", 0)) as url, anyio.fail_after(120):
        async with connect(url, mode="legacy"):
            assert len(servers()) == 1
        while servers():
            await anyio.sleep(0.05)
        async with connect(url) as client, client.listen(tools_list_changed=True) as changes:
            await client.call_tool("invoice_read", {"action": "list", "note": "drift"})
            await anext(changes)
            assert (await client.call_tool("invoice_read", {"action": "get", "invoice_id": "7"})).is_error
        [shared] = servers()
    assert not shared.is_running()
