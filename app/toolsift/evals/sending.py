"""Puts a job's cases to a model. This is the only code that sends trace text anywhere, and it runs no tool."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Any, TextIO

import msgspec
from msgspec.structs import replace

from toolsift.evals.apis import Reply
from toolsift.evals.files import to_lines, write_whole
from toolsift.evals.preparing import Job, Request
from toolsift.evals.runs import Prediction
from toolsift.reports.printed import shortened
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MASK, Masker, MaskingSettings
from toolsift_ingest.read.messages.values import parse_json

MAX_ERRORS_IN_A_ROW = 10
HOPELESS_STATUSES = (401, 404)  # The key or the address is wrong, so every other case would fail the same way.


@dataclass(frozen=True)
class Pace:
    concurrency: int = 4
    retries: int = 4  # The SDKs retry timeouts, lost connections, 408, 409, 429 and 5xx, and honour Retry-After.
    timeout: float = 120


def api_key(job: Job, variable: str | None = None) -> str | None:
    variable = variable or job.api.key_variable
    key = os.environ.get(variable, "").strip()
    if not key and (job.setup.base_url == job.api.url or variable != job.api.key_variable):
        raise ToolsiftError(f"{variable} is not set. Set it, or pass the --base-url of a server that needs no key.")
    if not (key.isascii() and key.isprintable()):
        raise ToolsiftError(f"{variable} holds characters that no API key has. Set it again.")
    return key or None


async def send(
    job: Job, key: str | None, pace: Pace | None = None, on_answer: Callable[[Prediction], None] = lambda _: None
) -> str | None:
    """Each answer is in the job's file as soon as it comes. Returns why the run stopped early, if it did."""
    pace = pace or Pace()
    try:
        sdk = import_module(job.api.sdk)  # The two have the same interface for all that is used here.
    except ImportError as error:
        raise ToolsiftError(
            f"`eval run` needs the {job.api.sdk} SDK, which is an extra. Install it with: pip install {job.api.sdk}"
        ) from error
    write_whole(job.path, to_lines([job.setup, *job.kept]))
    # A redirect, or a proxy in front of a local server, would take the text somewhere that the user was not told of.
    transport = sdk.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not job.is_local)
    client = getattr(sdk, job.api.client)(
        base_url=job.base_url,
        api_key=key or "none",  # The SDK insists on one.
        max_retries=pace.retries,
        timeout=pace.timeout,
        http_client=transport,
    )
    async with client:
        with job.path.open("a", encoding="utf-8") as file:
            sender = _Sender(job, sdk, client, key, file, on_answer)
            await asyncio.gather(*(sender.work() for _ in range(pace.concurrency)))
    return sender.stopped


class _Sender:
    def __init__(
        self,
        job: Job,
        sdk: ModuleType,
        client: Any,
        key: str | None,
        file: TextIO,
        on_answer: Callable[[Prediction], None],
    ) -> None:
        self._job, self._client, self._key, self._file, self._on_answer = job, client, key, file, on_answer
        self._sdk, self._waiting = sdk, iter(job.pending)
        self._masker = Masker(MaskingSettings())
        self._errors_in_a_row = 0
        self.stopped: str | None = None

    async def work(self) -> None:
        while self.stopped is None and (request := next(self._waiting, None)):
            answer = replace(await self._ask(request), request=request.digest)
            try:
                self._file.write(to_lines([answer]))
                self._file.flush()
            except OSError as error:
                raise ToolsiftError(f"{self._job.path}: cannot be written ({error.strerror}). Run again.") from error
            self._errors_in_a_row = self._errors_in_a_row + 1 if answer.error else 0
            if self._errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
                self.stopped = self.stopped or f"{MAX_ERRORS_IN_A_ROW} requests in a row failed: {answer.error}"
            self._on_answer(answer)

    async def _ask(self, request: Request) -> Prediction:
        api = self._job.api
        try:
            content = await self._client.post(api.path, body=request.body, cast_to=bytes)
        except self._sdk.APIStatusError as error:
            said = _said(error.body) or error.response.reason_phrase
            failure = self._failure(request, f"HTTP {error.status_code}: {said}")
            if error.status_code in HOPELESS_STATUSES:
                self.stopped = f"The server refused the key, the model or the address: {failure.error}"
            return failure
        except self._sdk.APIError as error:
            return self._failure(request, f"{error} {error.__cause__ or ''}".strip())
        try:
            reply = api.reply(content)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            return self._failure(request, f"Not a reply of the {api.title} API: {content.decode(errors='replace')}")
        return replace(_prediction(reply, request), input_tokens=reply.input_tokens, output_tokens=reply.output_tokens)

    def _failure(self, request: Request, cause: str) -> Prediction:
        """Servers quote the key that they refuse. One too short to be secret would match ordinary words."""
        cause = cause.replace(self._key, MASK) if self._key and len(self._key) >= 8 else cause
        return Prediction(request.case_id, error=shortened(self._masker.mask_all([cause])[0], 300))


def _said(body: Any) -> Any:
    return _said(body.get("message") or body.get("error") or str(body)) if isinstance(body, dict) else body


def _prediction(reply: Reply, request: Request) -> Prediction:
    written = reply.name and (reply.arguments or "{}")  # Some servers send nothing for a call with no arguments.
    arguments = parse_json(written)
    if reply.cut_by and not isinstance(arguments, dict):
        return Prediction(request.case_id, error=f"The reply was cut short ({reply.cut_by}).")
    if reply.name is None:
        return Prediction(request.case_id, None, reply=shortened(reply.text))
    arguments = arguments if isinstance(arguments, dict) else written
    if tool := request.offer.by_name.get(reply.name):
        return Prediction(request.case_id, tool.name, tool.server, arguments)
    return Prediction(request.case_id, reply.name, arguments=arguments, is_offered=False)
