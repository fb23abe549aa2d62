"""Every message shape, parsed in one place whatever carries it.

Each reader takes a parsed value or its JSON text (`str`, `bytes` or `msgspec.Raw`). Text is the faster way in: a
message or tool list that was read before is recognised by its bytes, and gives the same objects again.
"""

from toolsift_ingest.read.messages.exchanges import Exchange, read_exchange
from toolsift_ingest.read.messages.items import read_messages
from toolsift_ingest.read.messages.menus import read_menu
from toolsift_ingest.read.messages.parts import read_arguments
from toolsift_ingest.read.messages.results import read_result
from toolsift_ingest.read.messages.usage import read_usage
from toolsift_ingest.read.messages.values import parse_json

__all__ = [
    "Exchange",
    "parse_json",
    "read_arguments",
    "read_exchange",
    "read_menu",
    "read_messages",
    "read_result",
    "read_usage",
]
