"""From a config to stored steps, saved systems and results."""
