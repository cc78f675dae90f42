"""All that a run remembers besides its arrays, and the decisions that follow from it."""

import dataclasses
from typing import Any, NamedTuple, Self

from jaxdocmt.data.packing import Cursor
from jaxdocmt.training.settings import TrainSettings


class Point(NamedTuple):
    step: int
    value: float  # A loss is in nats a target token.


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
    dev_scores: dict[str, list[Point]] = dataclasses.field(default_factory=dict)  # BLEU and chrF, if they are measured.
    chosen_steps: list[int] = dataclasses.field(default_factory=list)  # Whose mean is the result, once it is known.
    chosen_loss: float | None = None  # That result's, on dev.
    chosen_scores: dict[str, float] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        curves = {name: [Point(*point) for point in fields[name]] for name in ("train", "dev")}
        scores = {name: [Point(*point) for point in own] for name, own in fields.get("dev_scores", {}).items()}
        return cls(**{**fields, **curves, "dev_scores": scores, "cursor": Cursor(*fields["cursor"])})

    def add(self, loss: float, tokens: int) -> None:
        self.tokens += tokens
        self.unlogged_loss += loss
        self.unlogged_tokens += tokens

    def log(self) -> None:
        self.train.append(Point(self.step, self.unlogged_loss / self.unlogged_tokens))
        self.unlogged_loss, self.unlogged_tokens = 0.0, 0

    def validated(self, loss: float, scores: dict[str, float]) -> None:
        self.dev.append(Point(self.step, loss))
        for name, score in scores.items():
            self.dev_scores.setdefault(name, []).append(Point(self.step, score))

    def at(self, step: int) -> tuple[float, dict[str, float]]:
        """Returns the dev loss and the scores of a validated step."""
        scores = {name: point.value for name, own in self.dev_scores.items() for point in own if point.step == step}
        return dict(self.dev)[step], scores

    def of_longer_run(self, step: int, settings: TrainSettings) -> "History":
        """Returns the validations that a longer run would have at this step. It has none for being the last."""

        def shared(points: list[Point]) -> list[Point]:
            return [point for point in points if point.step <= step and point.step % settings.validate_every == 0]

        scores = {name: shared(own) for name, own in self.dev_scores.items()}
        return dataclasses.replace(self, step=step, dev=shared(self.dev), dev_scores=scores)

    def best_step(self, settings: TrainSettings) -> int:
        steps = [point.step for point in self.dev]
        return min(steps, key=lambda step: cost(settings.choose_by, *self.at(step)), default=self.step)

    def finished(self, settings: TrainSettings) -> bool:
        if self.step >= settings.steps:
            return True
        if not (self.dev and self.dev[-1].step == self.step):  # Only a validation can end a run early.
            return False
        best = self.best_step(settings)
        return 0 < settings.patience <= sum(point.step > best for point in self.dev)

    def steps_to_average(self, settings: TrainSettings) -> list[int]:
        validated = list(range(settings.validate_every, self.step + 1, settings.validate_every))
        if self.step == settings.steps and self.step % settings.validate_every:
            validated.append(self.step)
        return validated[max(0, len(validated) - settings.average_last) :]

    def steps_to_keep(self, settings: TrainSettings) -> set[int]:
        """Returns the checkpoints that this run needs, and those that a longer one would go on from."""
        fork = self.of_longer_run(min(self.step, settings.steps_before_decay), settings)
        averaged = self.steps_to_average(settings) + fork.steps_to_average(
            dataclasses.replace(settings, steps=settings.steps + 1)
        )
        return {self.step, self.best_step(settings), fork.step, fork.best_step(settings), *averaged}


def cost(choose_by: str, loss: float, scores: dict[str, float]) -> float:
    """Returns what the best checkpoint has least of."""
    return loss if choose_by == "loss" else -scores[choose_by]
