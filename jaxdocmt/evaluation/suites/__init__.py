"""Test suites as their authors publish them. `finding.py` chooses among the readers."""
