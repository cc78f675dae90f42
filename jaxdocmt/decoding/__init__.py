"""Search in pure JAX, over a step function. Nothing here imports Flax."""
