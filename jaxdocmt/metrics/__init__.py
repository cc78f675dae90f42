"""Measures of a translation's text: BLEU, chrF, and the checks that need no reference."""
