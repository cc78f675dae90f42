"""Test sets, contrastive suites and significance."""
