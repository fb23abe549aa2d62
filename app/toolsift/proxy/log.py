"""Appends the proxy's calls to a file that `toolsift ingest` reads. Writing never delays or fails a call."""

import os
import queue
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from mcp.types import JSONRPCError, JSONRPCRequest, JSONRPCResponse

from toolsift_ingest.masking import Masker, MaskingSettings
from toolsift_queries.planner.calls import Json

MAX_WAITING = 10_000
CLOSING_SECONDS = 1.5  # Clients end a server that takes much longer to leave.
HIDDEN = "[REDACTED]"  # Readers take this for content that was not recorded.


class Log:
    def __init__(
        self, path: Path, masking: MaskingSettings, server: str | None, agent: str | None, note: Callable[[str], None]
    ) -> None:
        self._path, self._masking, self._note = path.expanduser().absolute(), masking, note
        self._labels = {key: value for key, value in (("server", server), ("agent", agent)) if value}
        self._lines: queue.Queue[Json | None] = queue.Queue()
        self._last_list: list[Json] | None = None
        self._has_failed = False
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def listed(self, tools: list[Json]) -> None:
        if tools != self._last_list:
            self._last_list = tools
            request = {"jsonrpc": "2.0", "id": 0, "method": "tools/list"}
            self._add(time.time(), request=request, response={"jsonrpc": "2.0", "id": 0, "result": {"tools": tools}})

    def called(
        self, conversation: str, began: float, request: JSONRPCRequest, reply: JSONRPCResponse | JSONRPCError | None
    ) -> None:
        """As the model made it. A cancelled call has no reply."""
        if isinstance(reply, JSONRPCResponse) and reply.result.get("resultType") == "input_required":
            return  # The client sends the call again, with the user's answer.
        params = {key: value for key, value in (request.params or {}).items() if key in ("name", "arguments", "_meta")}
        response = reply and reply.model_dump(by_alias=True, exclude_unset=True)
        if not self._masking.store_content:
            params = {"name": params.get("name"), "arguments": HIDDEN}
            is_error = not isinstance(reply, JSONRPCResponse) or reply.result.get("isError") is True
            result = {"content": [{"type": "text", "text": HIDDEN}], "isError": is_error}
            response = reply and {"jsonrpc": "2.0", "id": request.id, "result": result}
        self._add(
            began,
            conversation=conversation,
            duration_ms=round(1000 * (time.time() - began), 1),
            request={"jsonrpc": "2.0", "id": request.id, "method": request.method, "params": params},
            **({"response": response} if response else {}),
        )

    def close(self) -> None:
        self._lines.put(None)
        self._writer.join(CLOSING_SECONDS)

    def _add(self, moment: float, **fields: object) -> None:
        if self._lines.qsize() >= MAX_WAITING:
            self._fail("the disk is too slow")
        else:
            self._lines.put({"time": datetime.fromtimestamp(moment, UTC).isoformat(), **self._labels, **fields})

    def _write_all(self) -> None:
        masker = None
        while line := self._lines.get():
            try:
                masker = masker or Masker(self._masking)
                [text] = masker.mask_all([msgspec.json.encode(line).decode()])
                # One write to a file opened for appending, so that several proxies can share it and it can be rotated.
                with open(self._path, "ab", buffering=0, opener=_private) as file:
                    file.write(f"{text}\n".encode())
            except Exception as error:
                self._fail(error.strerror if isinstance(error, OSError) else type(error).__name__)

    def _fail(self, cause: str | None) -> None:
        if not self._has_failed:
            self._has_failed = True
            self._note(f"toolsift proxy: {self._path} is missing calls ({cause}). The calls themselves go through.")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
