"""From a file's bytes to its documents: compression, encodings, lines, frames and JSON."""
