"""The Transformer in Flax Linen, and pretrained weights for it."""
