"""What to train on, how large and for how long. `base.py` lists every key."""
