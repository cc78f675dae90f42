"""Learning curves for TensorBoard."""

import time
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import scalar

from jaxdocmt.training.history import History
from jaxdocmt.training.optimizer import learning_rate
from jaxdocmt.training.settings import TrainSettings

EVENT_FILES = "events.out.tfevents.*"


class Curves:
    """Writes a `History` as TensorBoard events. It starts the file anew, so a resumed run shows no point twice."""

    def __init__(self, folder: Path, settings: TrainSettings) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob(EVENT_FILES):
            earlier.unlink()
        # Not `SummaryWriter`, whose background thread would die unheard on a full disk.
        self._writer = EventsWriter(str(folder.resolve() / "events"))
        self._settings = settings
        self._train_points = self._dev_points = self._scored_step = 0

    def update(self, history: History) -> None:
        for step, loss in history.train[self._train_points :]:
            self._write("train/loss", step, loss)
            self._write("train/learning_rate", step, learning_rate(self._settings, step, history.dev))
        for step, loss in history.dev[self._dev_points :]:
            self._write("dev/loss", step, loss)
        for name, points in history.dev_scores.items():
            for step, score in (point for point in points if point.step > self._scored_step):
                self._write(f"dev/{name}", step, score)
        self._scored_step = history.step
        self._train_points, self._dev_points = len(history.train), len(history.dev)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()

    def _write(self, name: str, step: int, value: float) -> None:
        self._writer.write_event(Event(wall_time=time.time(), step=step, summary=scalar(name, value)))
