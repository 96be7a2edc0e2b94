"""Where a shared store keeps its snapshots: a shared folder, or S3."""
