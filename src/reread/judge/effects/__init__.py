"""Whether each item of an effect is confirmed, missing, unknown or at fault."""
