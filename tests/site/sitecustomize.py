"""Python runs this in each process that a test starts. Such a process is short, so it need hardly collect garbage."""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
