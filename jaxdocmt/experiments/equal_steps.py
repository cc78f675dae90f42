"""Gives all systems of a run the same number of updates, so that a difference in scores is the method's."""

import dataclasses
from typing import Any

from jaxdocmt.experiments import parts
from jaxdocmt.experiments.settings import Setup

# The fields of a system that hold the models which write its translations. The others only score.
WRITERS: dict[type, tuple[str, ...]] = {
    parts.Repair: ("draft", "repairer"),
    parts.NoisyChannel: ("direct",),
    parts.WithSearch: ("model",),
}


def with_equal_steps(setup: Setup, plan: dict[str, parts.System]) -> dict[str, parts.System]:
    """Returns the plan with each model that writes translations trained on, to the steps of the longest-trained.

    A model that is only another's start, or makes its corpus, stays as it is.
    """
    writers = [model for part in plan.values() for model in _writers(part)]

    def longer(part: Any) -> Any:
        if isinstance(part, parts.Model):
            most = max(setup.planned_steps(x) for x in writers if x.is_language_model == part.is_language_model)
            lacking = most - setup.planned_steps(part)
            return dataclasses.replace(part, continues=part, added_steps=lacking) if lacking else part
        changes = {name: longer(getattr(part, name)) for name in WRITERS.get(type(part), ())}
        if isinstance(part, parts.NoisyChannel) and part.channel.trained_as == part.direct:  # It is its own channel.
            changes["channel"] = dataclasses.replace(changes["direct"], reverse=True)
        return dataclasses.replace(part, **changes)

    return {label: longer(part) for label, part in plan.items()}


def _writers(part: Any) -> list[parts.Model]:
    if isinstance(part, parts.Model):
        return [part]
    return [model for name in WRITERS.get(type(part), ()) for model in _writers(getattr(part, name))]
