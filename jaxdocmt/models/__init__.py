"""Flax Linen models, and how they are laid out on devices."""
