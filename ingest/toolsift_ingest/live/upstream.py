"""How to reach an MCP server, a command or a URL, over the official SDK's transports."""

import os
import shlex
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import Masker, MaskingSettings

MAX_EVENT_BYTES = 64 * 2**20  # One page of tools, or one result.
MAX_PAGES = 10_000
MAX_TOOLS = 50_000


def need_sdk() -> None:
    if find_spec("mcp") is None:
        raise ToolsiftError("This needs the MCP SDK: pip install 'toolsift[mcp]'.")


def words_of(target: str | Sequence[str]) -> list[str]:
    """A command on one line is split at spaces outside quotes. A backslash is a character, as in a Windows path."""
    if not isinstance(target, str):
        return list(target)
    if os.path.isfile(target):  # noqa: PTH113 - Path.is_file raises for a line longer than a file's name can be.
        return [target]
    lexer = shlex.shlex(target, posix=True)
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        return list(lexer)
    except ValueError as error:
        raise ToolsiftError(f"The command is not valid: {error}.") from error


def headers_of(lines: Iterable[str]) -> dict[str, str]:
    pairs = [line.partition(":") for line in lines]
    if not all(name.strip() and colon and f"{name}{value}".isprintable() for name, colon, value in pairs):
        raise ToolsiftError("Write each --header as 'Name: value', on one line.")
    return {name.strip(): value.strip() for name, _, value in pairs}


@dataclass
class Upstream:
    words: Sequence[str]  # A command, or a URL alone.
    headers: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)  # Beside this process's own: servers read their keys there.
    cwd: Path | None = None
    is_sse: bool = False  # The transport of 2024, which a URL that ends in /sse also implies.
    status: int = 0  # Of the last HTTP response, which the SDK's errors leave out.

    def __post_init__(self) -> None:
        need_sdk()
        self.is_url = len(self.words) == 1 and self.words[0].lower().startswith(("http://", "https://"))
        if not self.words or (self.headers and not self.is_url):
            raise ToolsiftError("Name an http(s) URL, or a command after `--`. Only a URL takes --header.")
        try:
            # The host or the program's name: a URL's path and a command's arguments can hold credentials.
            first = self.words[0]
            self.origin = urlsplit(first).netloc.rpartition("@")[2] if self.is_url else Path(first).name
        except ValueError as error:
            raise ToolsiftError(f"The URL is not valid: {error}.") from error

    @asynccontextmanager
    async def connect(self, *, is_lasting: bool = False) -> AsyncIterator[Any]:
        """The SDK's pair of message streams. A lasting connection outlives a request that the network loses."""
        import httpx2
        from mcp.client.sse import sse_client
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self.status = response.status_code

        first, *arguments = self.words
        async with AsyncExitStack() as stack:
            if not self.is_url:
                env = {**os.environ, **self.env}
                transport = stdio_client(StdioServerParameters(command=first, args=arguments, env=env, cwd=self.cwd))
            elif self.is_sse or urlsplit(first).path.rstrip("/").endswith("/sse"):
                transport = sse_client(first, headers=dict(self.headers), max_sse_event_size=MAX_EVENT_BYTES)
            else:
                http = httpx2.AsyncClient(headers=self.headers, timeout=None, event_hooks={"response": [note_status]})
                transport = streamable_http_client(
                    first,
                    http_client=await stack.enter_async_context(http),
                    max_sse_event_size=MAX_EVENT_BYTES,
                    keep_open_on_network_error=is_lasting,
                )
            yield await stack.enter_async_context(transport)

    def explain(self, error: BaseException, failure: str) -> str:
        """`failure` says what the server did, for a cause with no better words."""
        error = first_cause(error)
        status = getattr(getattr(error, "response", None), "status_code", self.status)
        if isinstance(error, ToolsiftError):
            cause = str(error)
        elif status in (401, 403):
            cause = (
                f"refused the request with HTTP {status}. Pass its credentials: --header 'Authorization: Bearer ...'."
            )
        elif status >= 300:
            cause = f"answered HTTP {status}. Check the URL: most servers' ends in /mcp."
        elif isinstance(error, OSError) and not self.is_url:
            cause = f"cannot be started ({error.strerror}). Give the command and its arguments as separate words."
        else:
            [told] = Masker(MaskingSettings()).mask_all([str(error) or type(error).__name__])
            advice = "the URL, and that it is running" if self.is_url else "that the command serves MCP on stdio"
            cause = f"{failure} ({told[:300]}). Check {advice}."
        return f"{self.origin}: {cause}"


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


class Pages:
    """Collects the pages of a tool list."""

    def __init__(self) -> None:
        self.tools: list[dict[str, Any]] = []
        self._cursors: set[str] = set()

    def add(self, page: dict[str, Any]) -> str | None:
        """Returns the cursor of the next page."""
        self.tools += page["tools"]
        if not (cursor := page.get("nextCursor")):
            return None
        if cursor in self._cursors or len(self._cursors) >= MAX_PAGES or len(self.tools) > MAX_TOOLS:
            raise ToolsiftError(
                f"its tool list does not end (a repeated cursor, or over {MAX_PAGES:,} pages or {MAX_TOOLS:,} tools). "
                "Fix the server's paging."
            )
        self._cursors.add(cursor)
        return str(cursor)
