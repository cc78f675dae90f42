"""A workdir's results as one page."""
