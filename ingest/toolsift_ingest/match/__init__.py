"""Turns observations into one row per real call and request.

Every step is a function of the set of a bundle's observations, so their order, batching and repetition cannot matter:
`spans` follows parent links, `duplicates` joins records of one request, `conversations` sorts them into conversations,
`ledger` replays each one, and `rows` writes it out with the tools that `directory` identifies.
"""
