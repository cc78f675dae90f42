"""Each engine with t5-small. A line is a source to translate, or a source and a target to score."""
