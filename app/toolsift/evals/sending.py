"""Puts a job's cases to a model. This is the only code that sends trace text anywhere, and it runs no tool."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TextIO, cast

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from toolsift.evals.files import to_lines, write_whole
from toolsift.evals.preparing import OPENAI_URL, Job, Request
from toolsift.evals.runs import Prediction
from toolsift.reports.document import shortened
from toolsift_ingest.errors import ToolsiftError
from toolsift_ingest.masking import MASK, Masker, MaskingSettings
from toolsift_ingest.read.messages.values import parse_json

try:
    import openai
except ImportError as error:
    raise ToolsiftError(
        "`eval run` needs the openai SDK, which is an extra. Install it with: pip install openai"
    ) from error

MAX_ERRORS_IN_A_ROW = 10
# The key or the address is wrong, so every other case would fail the same way.
HOPELESS = (openai.AuthenticationError, openai.NotFoundError)
CUT_SHORT = ("length", "content_filter", "error")


@dataclass(frozen=True)
class Pace:
    concurrency: int = 4
    retries: int = 4  # The SDK retries timeouts, lost connections, 408, 409, 429 and 5xx, and honours Retry-After.
    timeout: float = 120


class _Function(Struct):
    name: str
    arguments: Any = None


class _ToolCall(Struct):
    function: _Function


class _Message(Struct):
    content: Any = None
    refusal: Any = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    """The SDK does not validate replies: a gateway's error page with status 200 would pass for a model's silence."""

    choices: list[_Choice]
    usage: _Usage | None = None


def api_key(job: Job, variable: str = "OPENAI_API_KEY") -> str | None:
    key = os.environ.get(variable, "").strip()
    if not key and (job.setup.base_url == OPENAI_URL or variable != "OPENAI_API_KEY"):
        raise ToolsiftError(f"{variable} is not set. Set it, or pass the --base-url of a server that needs no key.")
    if not (key.isascii() and key.isprintable()):
        raise ToolsiftError(f"{variable} holds characters that no API key has. Set it again.")
    return key or None


async def send(
    job: Job, key: str | None, pace: Pace | None = None, on_answer: Callable[[Prediction], None] = lambda _: None
) -> str | None:
    """Each answer is in the job's file as soon as it comes. Returns why the run stopped early, if it did."""
    pace = pace or Pace()
    write_whole(job.path, to_lines([job.setup, *job.kept]))
    # A redirect, or a proxy in front of a local server, would take the text somewhere that the user was not told of.
    transport = openai.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not job.is_local)
    client = openai.AsyncOpenAI(
        base_url=job.base_url,
        api_key=key or "none",  # The SDK insists on one.
        max_retries=pace.retries,
        timeout=pace.timeout,
        http_client=transport,
    )
    async with client:
        with job.path.open("a", encoding="utf-8") as file:
            sender = _Sender(job, client, key, file, on_answer)
            await asyncio.gather(*(sender.work() for _ in range(pace.concurrency)))
    return sender.stopped


class _Sender:
    def __init__(
        self,
        job: Job,
        client: openai.AsyncOpenAI,
        key: str | None,
        file: TextIO,
        on_answer: Callable[[Prediction], None],
    ) -> None:
        self._job, self._client, self._key, self._file, self._on_answer = job, client, key, file, on_answer
        self._waiting = iter(job.pending)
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
        try:
            response = await self._client.chat.completions.with_raw_response.create(
                model=self._job.setup.model,
                messages=cast("Any", request.messages),
                tools=cast("Any", request.offer.functions),
                extra_body=self._job.setup.parameters,
            )
        except openai.OpenAIError as error:
            failure = self._failure(request, _describe(error))
            if isinstance(error, HOPELESS):
                self.stopped = f"The server refused the key, the model or the address: {failure.error}"
            return failure
        try:
            completion = msgspec.json.decode(response.http_response.content, type=_Completion)
            choice = completion.choices[0]
        except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError, IndexError):
            return self._failure(request, f"The reply is not a chat completion: {response.http_response.text}")
        usage = completion.usage or _Usage()
        answer = _read_choice(choice, request)
        return replace(answer, input_tokens=usage.prompt_tokens, output_tokens=usage.completion_tokens)

    def _failure(self, request: Request, cause: str) -> Prediction:
        """Servers quote the key that they refuse. One too short to be secret would match ordinary words."""
        cause = cause.replace(self._key, MASK) if self._key and len(self._key) >= 8 else cause
        return Prediction(request.case_id, error=shortened(self._masker.mask_all([cause])[0], 300))


def _describe(error: openai.OpenAIError) -> str:
    if isinstance(error, openai.APIStatusError):
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return f"HTTP {error.status_code}: {said or error.response.reason_phrase}"
    return f"{error} {error.__cause__ or ''}".strip()


def _read_choice(choice: _Choice, request: Request) -> Prediction:
    """Of several calls in one reply, the first counts."""
    message = choice.message
    function = message.tool_calls[0].function if message.tool_calls else None
    written = function and (function.arguments or "{}")  # Some servers send nothing for a call with no arguments.
    arguments = parse_json(written)
    if choice.finish_reason in CUT_SHORT and not isinstance(arguments, dict):
        return Prediction(request.case_id, error=f"The reply was cut short ({choice.finish_reason}).")
    if function is None:
        if choice.finish_reason == "tool_calls":
            return Prediction(request.case_id, error="The reply says that it calls a tool, and holds no call.")
        return Prediction(request.case_id, None, reply=shortened(str(message.content or message.refusal or "")))
    arguments = arguments if isinstance(arguments, dict) else written
    if tool := request.offer.by_name.get(function.name):
        return Prediction(request.case_id, tool.name, tool.server, arguments)
    return Prediction(request.case_id, function.name, arguments=arguments, is_offered=False)
