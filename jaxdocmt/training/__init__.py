"""The objective, the optimiser, the step, the loop and its checkpoints."""
