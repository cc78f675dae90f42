"""Segments and their markup, sentences, languages, casing and numbers. Nothing here imports JAX."""
