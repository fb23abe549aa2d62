"""Turns observations into one row per real call and request. docs/matching.md gives the rules.

Every step is a function of the set of a bundle's observations, so their order, batching and repetition cannot matter:

1. `spans` follows parent links.
2. `duplicates`, `forks` and `server_logs` remove second records of one request or call.
3. `conversations` sorts what is left into conversations, and `shared_ids` parts those that share an id.
4. `timeline` replays each one, with `calls` to find which call a record is about.
5. `rows` writes it out, with the tools that `directory` identifies and the outcome that `outcomes` picks.
"""
