"""What passes between a receiver and its listener."""

from msgspec import Struct

from toolsift_ingest.masking import MaskingSettings


class ReceiverOptions(Struct, frozen=True):
    host: str
    port: int
    grpc_port: int | None
    token: str | None
    max_request_bytes: int  # Before and after decompression.
    max_rate: int  # Requests a second.
    max_spool_bytes: int
    needs_grpc: bool = True  # Otherwise HTTP is served alone if the gRPC port cannot be had.


class Listening(Struct, frozen=True):
    """The listener's one line of output."""

    url: str | None = None
    grpc_url: str | None = None
    trouble: str | None = None  # Why one of them is missing.


class Destination(Struct, frozen=True):
    """What spooling for a store needs. Sent again when the store is replaced or its settings change."""

    spool: str
    key: bytes
    masking: MaskingSettings
