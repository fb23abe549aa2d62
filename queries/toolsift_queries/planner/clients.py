"""The settings that carry a plan out in Claude Code and in Codex, as text for a person to merge into their own."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.configuration import Entry
from toolsift_queries.planner.export import Export, bare_name

Client = Literal["claude-code", "codex"]
PLACEHOLDER = "YOUR_SERVER_COMMAND_OR_URL"
APPROVALS = "# Approval rules go by tool name. Give the merged tools the rules that their old tools had."


class _Changes(NamedTuple):
    deleted: list[str]
    is_off: bool  # Every tool is deleted.
    needs_proxy: bool


def client_settings(export: Export, client: Client, folder: str, configured: Mapping[str, Entry]) -> str:
    """`configured` holds the servers as the client starts them today, where that is known."""
    by_server = defaultdict(list)
    for fate in export.fates:
        by_server[fate.server].append(fate)
    chained = {chain.server for chain in export.routes.chains}
    changes = {
        server: _Changes(
            [bare_name(fate.tool) for fate in fates if fate.new_tool is None],
            is_off=all(fate.new_tool is None for fate in fates),
            needs_proxy=server in chained or any(fate.fate not in ("kept", "deleted") for fate in fates),
        )
        for server, fates in sorted(by_server.items(), key=lambda each: each[0] or "")
    }
    own = changes.pop(None, _Changes([], is_off=False, needs_proxy=False))
    servers = {server: each for server, each in changes.items() if server}
    if client == "claude-code":
        parts = _for_claude_code(servers, own.deleted, folder, configured)
    elif client == "codex":
        parts = _for_codex(servers, folder, configured)
    else:
        raise ToolsiftError(f"There are no settings for {client!r}. Use claude-code or codex.")
    if any(each.needs_proxy for each in servers.values()):
        parts.append(APPROVALS)
    if own.needs_proxy or (own.deleted and client == "codex"):
        parts.append("# Some steps are for tools with no known server. `toolsift catalog` tells which server has them.")
    return "\n\n".join(parts or ["# The plan changes no server's tools."]) + "\n"


def _for_claude_code(
    servers: dict[str, _Changes], built_in: list[str], folder: str, configured: Mapping[str, Entry]
) -> list[str]:
    def spelt(name: str) -> str:
        return re.sub(r"[^A-Za-z0-9_-]", "_", name)

    denied = list(built_in)
    for server, each in servers.items():
        prefix = f"mcp__{spelt(server)}"
        denied += [prefix] if each.is_off else [f"{prefix}__{spelt(name)}" for name in each.deleted]
    proxied = {
        server: {"type": "stdio", **_proxy_entry(server, folder, configured.get(server))}
        for server, each in servers.items()
        if each.needs_proxy
    }
    parts = []
    if denied:
        heading = "# Add to .claude/settings.json. A tool that is denied by name is not sent to the model."
        parts.append(f"{heading}\n{json.dumps({'permissions': {'deny': denied}}, indent=2, ensure_ascii=False)}")
    if proxied:
        heading = "# In .mcp.json, these replace each server's type, command, args, url and headers. Keep its env."
        parts.append(f"{heading}\n{json.dumps({'mcpServers': proxied}, indent=2, ensure_ascii=False)}")
    return parts


def _for_codex(servers: dict[str, _Changes], folder: str, configured: Mapping[str, Entry]) -> list[str]:
    import tomlkit

    tables: dict[str, dict[str, Any]] = {}
    for server, each in servers.items():
        entry = configured.get(server)
        if each.is_off:
            tables[server] = {"enabled": False}
        elif each.deleted:
            tables[server] = {"disabled_tools": sorted({*each.deleted, *(entry.disabled_tools if entry else ())})}
        if each.needs_proxy:
            tables[server] = tables.get(server, {}) | _proxy_entry(server, folder, entry)
            # Codex gives a command only the variables that it is told to.
            if entry and (variables := re.findall(r"\$\{(\w+)\}", " ".join(entry.all_headers.values()))):
                tables[server]["env_vars"] = variables
    heading = (
        "# Set these keys in ~/.codex/config.toml, or a project's .codex/config.toml. Keep each server's other keys,\n"
        "# but a server that gets a command loses its url, headers and bearer token."
    )
    return [f"{heading}\n{tomlkit.dumps({'mcp_servers': tables}).rstrip()}"] if tables else []


def _proxy_entry(server: str, folder: str, entry: Entry | None) -> dict[str, Any]:
    words = entry.words if entry else [PLACEHOLDER]
    # A proxy for another folder stays, behind this one: it may hide tools that this plan has never seen.
    if words[1:3] == ["proxy", folder]:
        return {"command": words[0], "args": words[1:]}
    headers = (entry.all_headers if entry else {}).items()
    options = [word for name, value in headers for word in ("--header", f"{name}: {value}")]
    return {
        "command": "toolsift",
        "args": ["proxy", folder, "--server", server, *options, "--", *words],
    }
