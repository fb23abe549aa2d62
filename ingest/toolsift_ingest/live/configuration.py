"""The servers in an MCP client's configuration: Claude Code, Claude Desktop, Codex, Cursor or VS Code."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.live.upstream import Upstream, need_sdk

ENDINGS = (".json", ".jsonc", ".toml")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]*?)(?::-([^}]*))?\}")


class Entry(Struct):
    """One server as the file has it, with its variables not yet filled in. The clients' spellings are side by side."""

    command: str | None = None
    args: list[str | int] = []
    env: dict[str, str | int | float | bool | None] = {}
    env_file: str | None = field(default=None, name="envFile")
    cwd: str | None = None
    type: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    http_headers: dict[str, str] = {}
    env_http_headers: dict[str, str] = {}
    bearer_token_env_var: str | None = None
    enabled: bool = True
    disabled: bool = False
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] = []

    def __post_init__(self) -> None:
        if self.is_on and not self.command and not self.url:
            raise ValueError("it has neither a command nor a url")

    @property
    def is_on(self) -> bool:
        return self.enabled and not self.disabled

    @property
    def words(self) -> list[str]:
        return [self.command, *map(str, self.args)] if self.command else [self.url or ""]

    @property
    def all_headers(self) -> dict[str, str]:
        named = {name: f"${{{variable}}}" for name, variable in self.env_http_headers.items()}
        bearer = {"Authorization": f"Bearer ${{{self.bearer_token_env_var}}}"} if self.bearer_token_env_var else {}
        return self.headers | self.http_headers | named | bearer

    def offers(self, tool: str) -> bool:
        return tool not in self.disabled_tools and (self.enabled_tools is None or tool in self.enabled_tools)


class Configuration:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        # Relative paths start at the project: the folder that holds .mcp.json, or .vscode, .cursor or .codex.
        folder = self.path.parent
        in_project = folder.parent if folder.name in (".vscode", ".cursor", ".codex") else folder
        is_project = (self.path.name == ".mcp.json" or in_project != folder) and in_project != Path.home()
        self.project = in_project if is_project else Path.cwd()
        self.entries: dict[str, Entry] = {}
        self.faults: dict[str, str] = {}  # Why an entry cannot be read.
        for name, entry in _listed(self._document(), self.path).items():
            try:
                self.entries[name] = msgspec.convert(entry, Entry)
            except msgspec.ValidationError as error:
                self.faults[name] = f"its entry cannot be read: {error}."

    def _document(self) -> Any:
        need_sdk()
        import pyjson5

        try:
            text = self.path.read_text(encoding="utf-8-sig")
            return tomllib.loads(text) if self.path.suffix.lower() == ".toml" else pyjson5.decode(text)
        except OSError as error:
            raise ToolsiftError(f"{self.path}: cannot be read ({error.strerror}).") from error
        except (ValueError, pyjson5.Json5Exception) as error:
            cause = error.message if isinstance(error, pyjson5.Json5Exception) else error
            raise ToolsiftError(f"{self.path}: not valid UTF-8 JSON or TOML ({cause}). Mend the file.") from None

    def upstream(self, name: str) -> Upstream:
        """How to reach a server. Codex takes commands as they are written; the other clients fill in variables."""
        from dotenv import dotenv_values

        entry = self.entries[name]
        known = {
            **os.environ,
            "workspaceFolder": str(self.project),
            "workspaceFolderBasename": self.project.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

        def filled(text: str) -> str:
            return text if self.path.suffix.lower() == ".toml" else expand(text, known)

        from_file = dotenv_values(self.project / filled(entry.env_file)) if entry.env_file else {}
        own = {key: filled(str(value)) for key, value in entry.env.items() if value is not None}
        optional = {header for header, variable in entry.env_http_headers.items() if not known.get(variable)}
        return Upstream(
            list(map(filled, entry.words)),
            {header: expand(value, known) for header, value in entry.all_headers.items() if header not in optional},
            {key: value for key, value in from_file.items() if value is not None} | own,
            self.project / filled(entry.cwd or "."),
            is_sse=entry.type == "sse",
        )


def expand(text: str, variables: dict[str, str]) -> str:
    """Fills in `${NAME}`, `${NAME:-default}` and `${env:NAME}`."""

    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name.startswith("input:"):
            raise ToolsiftError(f"only the editor can ask for ${{{name}}}. Name this server's command or URL yourself.")
        if name not in variables and default is None:
            raise ToolsiftError(f"the environment has no {name}. Set it, and try again.")
        return variables.get(name) or default or ""

    return _VARIABLE.sub(value, text)


def _listed(document: Any, path: Path) -> dict[str, Any]:
    """VS Code's settings nest the list under `mcp`. ~/.claude.json has one more for each project."""

    def at(*keys: str) -> dict[str, Any]:
        value = document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, dict) else {}

    here = Path.cwd().as_posix()
    places = (["mcpServers"], ["mcp_servers"], ["servers"], ["mcp", "servers"], ["projects", here, "mcpServers"])
    if servers := {name: entry for keys in places for name, entry in at(*keys).items()}:
        off = at("projects", here).get("disabledMcpServers") or ()
        return {name: {"disabled": True} if name in off else entry for name, entry in servers.items()}
    raise ToolsiftError(
        f"{path}: it lists no server under mcpServers, mcp_servers or servers. "
        "A file of tool definitions is loaded with `toolsift ingest`."
    )
