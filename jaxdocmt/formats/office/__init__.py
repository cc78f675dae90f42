"""Word, PowerPoint and OpenDocument. Each says what is in a paragraph, and `paragraphs.py` does the rest."""
