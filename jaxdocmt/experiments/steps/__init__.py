"""The stored steps of a run, a file for each stage."""
