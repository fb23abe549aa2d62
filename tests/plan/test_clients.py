import json
import re
import tomllib
from pathlib import Path

import pytest

import toolsift
from menus import catalog, decide, wordy
from traces import cli, load

READS = [wordy(name, "Read.", order_id="string") for name in ("get_order", "list_orders", "search_orders")]


@pytest.fixture
def planned(store):
    """One server is merged and trimmed, and another goes whole."""
    shop = catalog(*READS, wordy("ring_bell", "Ring."), server="shop") | {"time": "2026-03-01T00:00:00Z"}
    load(store, shop, catalog(wordy("ask", "Ask."), server="my.wiki"))
    decide(("ring_bell", "delete"), ("ask", "delete"))
    return store.planned()


def test_claude_code_gets_deny_rules_and_the_proxy_before_its_own_command(planned):
    entry = {"command": "C:\\bin\\shop.exe", "args": ["--root", "${HOME}"], "env": {"KEY": "hunter2"}}
    Path(".mcp.json").write_text(before := json.dumps({"mcpServers": {"shop": entry}}))
    done = cli("plan", "--export", "menu", "--client", "claude-code", "--mcp-config", ".mcp.json")
    settings, servers = map(json.loads, re.findall(r"(?ms)^\{.*?^\}", done.stdout))
    assert settings == {"permissions": {"deny": ["mcp__my_wiki", "mcp__shop__ring_bell"]}}
    folder = str(Path("menu").absolute())
    arguments = ["proxy", folder, "--server", "shop", "--", "C:\\bin\\shop.exe", "--root", "${HOME}"]
    assert servers == {"mcpServers": {"shop": {"type": "stdio", "command": "toolsift", "args": arguments}}}
    assert Path(".mcp.json").read_text() == before

    Path(".mcp.json").write_text(json.dumps(servers))
    assert planned.client_settings("claude-code", "menu", ".mcp.json") == done.stdout


def test_codex_keeps_its_disabled_tools_and_passes_its_token_on(planned):
    Path("config.toml").write_text(
        '[mcp_servers.shop]\nurl = "https://shop.example/mcp"\nbearer_token_env_var = "KEY"\ndisabled_tools = ["pay"]'
    )
    servers = tomllib.loads(planned.client_settings("codex", "menu", "config.toml"))["mcp_servers"]
    assert servers["my.wiki"] == {"enabled": False}
    assert (servers["shop"]["disabled_tools"], servers["shop"]["env_vars"]) == (["pay", "ring_bell"], ["KEY"])
    assert servers["shop"]["args"][-4:] == [
        "--header",
        "Authorization: Bearer ${KEY}",
        "--",
        "https://shop.example/mcp",
    ]


def test_a_plan_of_the_served_menu_does_not_overwrite_the_plan_that_hides_tools(store, planned):
    planned.write(Path("menu"))
    store.export_plan("menu")
    load(store, *(listing | {"time": "2026-05-01T00:00:00Z"} for listing in planned.catalog))
    with pytest.raises(toolsift.ToolsiftError, match="would offer them again"):
        store.export_plan("menu")
