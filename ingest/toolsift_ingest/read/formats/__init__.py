"""The formats that are recognised. A new one is a `Reader` in a file of its own, and a line here."""

from toolsift_ingest.read.formats.agentcore import AgentCoreContent
from toolsift_ingest.read.formats.atif import Atif
from toolsift_ingest.read.formats.braintrust import BraintrustSpans, BraintrustUpdates
from toolsift_ingest.read.formats.catalogs import Catalogs
from toolsift_ingest.read.formats.claude_code import ClaudeCode
from toolsift_ingest.read.formats.clickhouse import ClickHouseRows
from toolsift_ingest.read.formats.codex import Codex
from toolsift_ingest.read.formats.console import ConsoleSpans
from toolsift_ingest.read.formats.conversations import BareMessages, Conversations
from toolsift_ingest.read.formats.copilot_cli import CopilotCli
from toolsift_ingest.read.formats.flat import FlatCalls, FlatHalves, UnnumberedFlatCalls
from toolsift_ingest.read.formats.gemini_cli import GeminiChat, GeminiStream
from toolsift_ingest.read.formats.inspect_log import InspectLog
from toolsift_ingest.read.formats.jaeger import Jaeger
from toolsift_ingest.read.formats.langfuse import LangfuseExport
from toolsift_ingest.read.formats.langsmith import LangSmithBatches, LangSmithRuns
from toolsift_ingest.read.formats.mcp_log import McpLog
from toolsift_ingest.read.formats.opencode import OpenCode
from toolsift_ingest.read.formats.otlp_json import OtlpJson
from toolsift_ingest.read.formats.otlp_protobuf import OtlpProtobuf
from toolsift_ingest.read.formats.reader import Reader
from toolsift_ingest.read.formats.request_log import RequestLog, UnpairedRequestLog
from toolsift_ingest.read.formats.scores import OutcomeTable, PlatformScores

# The first that recognises a document reads it, so the loosest shapes come last.
READERS: tuple[type[Reader], ...] = (
    OtlpJson,
    OtlpProtobuf,
    Jaeger,
    LangfuseExport,
    AgentCoreContent,
    ConsoleSpans,
    ClaudeCode,
    Codex,
    Atif,
    GeminiChat,
    GeminiStream,
    CopilotCli,
    OpenCode,
    InspectLog,
    LangSmithRuns,
    LangSmithBatches,
    BraintrustSpans,
    BraintrustUpdates,
    ClickHouseRows,
    PlatformScores,
    McpLog,
    RequestLog,
    UnpairedRequestLog,
    Conversations,
    BareMessages,
    Catalogs,
    FlatHalves,
    FlatCalls,
    UnnumberedFlatCalls,
    OutcomeTable,
)
