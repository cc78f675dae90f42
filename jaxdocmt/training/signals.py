"""SIGTERM, which is how a scheduler or a cloud gives notice."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator

from jaxdocmt.errors import Stopped
from jaxdocmt.runtime import cluster

SAVED = "Stopped by SIGTERM. The same command goes on from here."


class Notice:
    """Lets all processes stop at the same update after any of them gets SIGTERM, and reads nothing from a device.

    Their devices keep step with each other, and a host is at most `lead` updates ahead of its own. So every process
    hears of a stop that many updates on before it gets there.
    """

    def __init__(self, lead: int) -> None:
        self.given, self._lead = False, lead if cluster.count() > 1 else 0

    def give(self) -> None:
        self.given = True

    def is_due(self, step: int) -> bool:
        """Returns whether this update is to be the last. Ask before each is started."""
        return cluster.first_offer("last_step", step + self._lead if self.given else None) == step


def stop() -> None:
    raise Stopped(128 + signal.SIGTERM, SAVED)


@contextlib.contextmanager
def on_sigterm(action: Callable[[], None]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before or signal.SIG_DFL)
