"""Reading and writing files as people save them: encodings, atomic writes, and what must not be replaced."""
