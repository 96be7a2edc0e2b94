"""The speed of the real command: beside its peers, and as the work grows."""
