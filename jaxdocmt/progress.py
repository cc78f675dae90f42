"""How long work reports its progress. The command line draws bars from these calls."""

import contextlib
from collections.abc import Callable, Iterator

# Takes a label, a total and a unit. Its context is a function to call with the count so far, and perhaps a note.
Progress = Callable[[str, int | None, str], contextlib.AbstractContextManager[Callable[..., None]]]


@contextlib.contextmanager
def no_progress(label: str, total: int | None, unit: str) -> Iterator[Callable[..., None]]:
    """A `Progress` that shows nothing."""
    yield lambda *_: None
