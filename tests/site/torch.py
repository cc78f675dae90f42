"""Hides PyTorch from the processes that tests start. Most users lack it, and it takes seconds to import."""

raise ImportError("PyTorch is hidden from this process")
