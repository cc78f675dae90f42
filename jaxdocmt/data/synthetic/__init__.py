"""A seeded grammar of short English-German documents in which context decides the translation."""
