"""Things that translate and score documents, and their saved form."""
