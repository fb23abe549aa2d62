"""Bounds on what is read, each well above real use, and what is said of input that passes them."""

MAX_RECORD_BYTES = 256 * 2**20
MAX_CONTAINERS = 10_000_000  # In one record. Parsed, "{}" takes thirty times its size.
MAX_DEPTH = 200
# A compressed file is read however large it is, unless it passes both of these.
MAX_EXPANSION = 1000
FREE_EXPANDED_BYTES = 512 * 2**20
MAX_UNKNOWN_RECORDS = 10_000  # Before the first known one.
MAX_UNDATED_RECORDS = 500_000  # That wait for a date which shows whether days or months come first.
MAX_ARCHIVE_DEPTH = 3

TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB; write it as several, one a line"
TOO_MANY = f"the record holds more than the limit of {MAX_CONTAINERS:,} objects and arrays; write it as several"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_DEPTH} levels"
TOO_EXPANDED = (
    f"the data expands to over {FREE_EXPANDED_BYTES >> 20} MiB and over {MAX_EXPANSION:,} times its compressed size, "
    "which is the limit; if you trust it, decompress it first"
)
TOO_NESTED = f"archives lie inside one another deeper than the limit of {MAX_ARCHIVE_DEPTH}; unpack the outer one"
TOO_LARGE_TO_HOLD = (
    f"a Parquet or zip file that is piped, compressed or in an archive is limited to {MAX_RECORD_BYTES >> 20} MiB; "
    "unpack it and load the file"
)
CUT = "the record is cut short"
