"""Each engine trains the model of the `cpu` setup, and counts target tokens without padding."""
