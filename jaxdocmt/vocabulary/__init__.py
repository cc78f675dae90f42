"""Text to subword ids and back, with trained and pretrained vocabularies."""
