"""The words of each language that depend on context, and the variants of a sentence that they give."""
