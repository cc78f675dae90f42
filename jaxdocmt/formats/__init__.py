"""The files that people have: each format finds its text, and puts translations in its place."""
