"""Measures how consistent generated documents are. Each module runs alone."""
