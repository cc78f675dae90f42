"""From corpus folders to batches."""
