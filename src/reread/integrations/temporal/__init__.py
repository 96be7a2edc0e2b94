"""One run as a Temporal workflow. `reread.temporal` has the public names."""
