"""The demo's tool definitions, expanded from catalogs/*.toml into what an MCP server would list."""

import tomllib
from collections.abc import Collection
from importlib.resources import files
from typing import Any

ANNOTATIONS = {
    "read": {"readOnlyHint": True},
    "write": {"readOnlyHint": False, "destructiveHint": False},
    "destructive": {"readOnlyHint": False, "destructiveHint": True},
}


def list_tools(server: str, *, without: Collection[str] = (), is_reworded: bool = False) -> list[dict[str, Any]]:
    catalog = tomllib.loads((files(__package__) / "catalogs" / f"{server}.toml").read_text(encoding="utf-8"))
    tools = []
    for name, tool in catalog["tools"].items():
        if name in without:
            continue
        rewording = tool.get("reworded", {}) if is_reworded else {}
        shared = {key: catalog["shared"][key] for key in tool.get("uses", []) + catalog["in_every_tool"]}
        properties = tool.get("properties", {}) | shared | rewording.get("properties", {})
        tools.append(
            {
                "name": name,
                "description": f"{rewording.get('description', tool['description'])}\n\n{catalog['small_print']}",
                "inputSchema": {"type": "object", "properties": properties, "required": tool.get("required", [])},
                "annotations": ANNOTATIONS[tool["effect"]],
            }
        )
    return tools
