"""Reading YAML and JSON so that values keep their spelling, and errors their line."""
