"""Takes arguments and results apart, into the tables of evidence/tables.sql. Nothing here judges a call."""
