"""The changes that no effect claims: `allow`, `forbid`, and one finding for each cause."""
