"""All that a run remembers besides its arrays, and the decisions that follow from it."""

import dataclasses
from typing import Any, NamedTuple, Self

from jaxdocmt.data.packing import Cursor
from jaxdocmt.training.settings import TrainSettings


class Point(NamedTuple):
    step: int
    loss: float  # Nats a target token.


@dataclasses.dataclass
class History:
    step: int = 0
    cursor: Cursor = dataclasses.field(default_factory=Cursor)
    train: list[Point] = dataclasses.field(default_factory=list)
    dev: list[Point] = dataclasses.field(default_factory=list)
    tokens: int = 0
    seconds: float = 0.0
    unlogged_loss: float = 0.0
    unlogged_tokens: int = 0
    chosen_steps: list[int] = dataclasses.field(default_factory=list)  # Whose mean is the result, once it is known.
    chosen_loss: float | None = None  # That result's, on dev.

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        curves = {name: [Point(*point) for point in fields[name]] for name in ("train", "dev")}
        return cls(**{**fields, **curves, "cursor": Cursor(*fields["cursor"])})

    def add(self, loss: float, tokens: int) -> None:
        self.tokens += tokens
        self.unlogged_loss += loss
        self.unlogged_tokens += tokens

    def log(self) -> None:
        self.train.append(Point(self.step, self.unlogged_loss / self.unlogged_tokens))
        self.unlogged_loss, self.unlogged_tokens = 0.0, 0

    @property
    def best_step(self) -> int:
        return self.best.step if self.dev else self.step

    @property
    def best(self) -> Point:
        return min(self.dev, key=lambda point: point.loss)

    def finished(self, settings: TrainSettings) -> bool:
        stale = len(self.dev) - 1 - self.dev.index(self.best) if self.dev else 0
        return self.step >= settings.steps or 0 < settings.patience <= stale

    def steps_to_average(self, settings: TrainSettings) -> list[int]:
        validated = list(range(settings.validate_every, self.step + 1, settings.validate_every))
        if self.step == settings.steps and self.step % settings.validate_every:
            validated.append(self.step)
        return validated[max(0, len(validated) - settings.average_last) :]
