"""A tool-selection eval: cases drawn from traces, put to a model, and scored."""
