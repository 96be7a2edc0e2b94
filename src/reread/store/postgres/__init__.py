"""The shared store: the event log, the locks and the clock in PostgreSQL."""
