"""Hugging Face models, read into our own layers. A family has a file, and `families.py` chooses among them."""
