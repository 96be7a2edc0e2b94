"""Whether a record meets conditions, and finding those that may."""
