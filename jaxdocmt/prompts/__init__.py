"""How a decoder-only model is asked to translate, and which models there are."""
