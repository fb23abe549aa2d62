"""What a receiver is told."""

from msgspec import Struct

from toolsift_ingest.masking import MaskingSettings


class ReceiverOptions(Struct, frozen=True):
    host: str
    port: int
    token: str | None
    max_request_bytes: int  # Before and after decompression.
    max_rate: int  # Requests a second.
    max_spool_bytes: int


class Destination(Struct, frozen=True):
    """What sealing for a store needs. Sent again when the store is replaced or its settings change."""

    spool: str
    key: bytes
    masking: MaskingSettings
