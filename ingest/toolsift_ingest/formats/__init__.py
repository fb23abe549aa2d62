"""The formats that are recognised. A new one is a `Reader` in a file of its own, and a line here."""

from toolsift_ingest.formats.catalogs import Catalogs
from toolsift_ingest.formats.conversations import BareMessages, Conversations
from toolsift_ingest.formats.flat import FlatCalls, UnnumberedFlatCalls
from toolsift_ingest.formats.reader import Reader

# The first that recognises a document reads it, so the loosest shapes come last.
READERS: tuple[type[Reader], ...] = (
    Conversations,
    BareMessages,
    Catalogs,
    FlatCalls,
    UnnumberedFlatCalls,
)
