"""Keeps a workdir whole: whose files are whose, and what is published in it."""
