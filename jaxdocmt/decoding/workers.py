"""Shares decoding among host threads, each of which drives one device."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Generic, NamedTuple, TypeVar

import jax

Item = TypeVar("Item")


class Worker(NamedTuple):
    device: Any
    params: Any

    @property
    def batch_multiplier(self) -> int:
        """How many times a CPU's batch the device should be given."""
        return 1 if self.device.platform == "cpu" else 8


class Queue(Generic[Item]):
    def __init__(self, items: Iterable[Item]) -> None:
        self._items = deque(items)

    def __len__(self) -> int:
        return len(self._items)

    def take(self, most: int) -> list[Item]:
        taken = []
        try:
            for _ in range(most):
                taken.append(self._items.popleft())
        except IndexError:  # Asking first would race with the other threads.
            pass
        return taken


def make_workers(params: Any) -> list[Worker]:
    workers = [Worker(device, jax.device_put(params, device)) for device in jax.local_devices()]
    # On a CPU, two batches at once keep the cores busier than one does.
    one_core = hasattr(os, "sched_getaffinity") and len(os.sched_getaffinity(0)) == 1
    return workers * 2 if len(workers) == 1 and workers[0].device.platform == "cpu" and not one_core else workers


def share(workers: list[Worker], jobs: Sequence[tuple[Callable[[Worker, Queue[Item]], None], Queue[Item]]]) -> None:
    """Each worker takes its turn at each job, whose queue is common to them all."""

    def take_turns(worker: Worker) -> None:
        for work, queue in jobs:
            work(worker, queue)

    with ThreadPoolExecutor(len(workers)) as threads:
        try:
            for future in as_completed([threads.submit(take_turns, worker) for worker in workers]):
                future.result()
        finally:
            for _, queue in jobs:  # After an error or Ctrl-C, the others stop soon.
                queue.take(len(queue))
