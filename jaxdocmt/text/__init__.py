"""Lines, documents, vocabularies and metrics. Nothing here imports JAX."""
