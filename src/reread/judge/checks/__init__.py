"""`check`: business invariants."""
