"""Translation memories: reading them, finding a sentence in them, and saving one."""
