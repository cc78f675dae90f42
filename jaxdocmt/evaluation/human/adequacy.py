"""Adequacy and fluency on three levels, and the hallucinations that they reveal together."""

import statistics
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from jaxdocmt.evaluation.human.agreement import agreement
from jaxdocmt.evaluation.human.questions import ADEQUACY, FLUENCY
from jaxdocmt.evaluation.human.ratings import Item, Rating, gather

MEASURES = (ADEQUACY, FLUENCY, "hallucination")
OUT_OF_DOMAIN = "out-of-domain average"


def judge_levels(ratings: Sequence[Rating]) -> dict[str, dict[str, Any]]:
    """Returns each system's percentages. A hallucination is rated inadequate, but at least partly fluent."""
    alphas = {name: agreement((x for x in ratings if x.question == name), "ordinal") for name in (ADEQUACY, FLUENCY)}
    results = {}
    for (system,), own in sorted(gather(ratings, lambda rating: rating.item.systems).items()):
        adequacy, fluency = ({(x.item, x.rater): x.value for x in own if x.question == name} for name in MEASURES[:2])
        both = {key: float(adequacy[key] == 0 and fluency[key] > 0) for key in adequacy if key in fluency}
        results[system] = {
            **dict(zip(MEASURES, map(_percentage, (adequacy, fluency, both)), strict=True)),
            "items": len({rating.item for rating in own}),
            "agreement": alphas,
        }
    return results


def average_others(groups: dict[str, dict[str, Any]], in_domain: Collection[str]) -> dict[str, dict[str, Any]]:
    """Returns one more group: each system's unweighted mean over the other domains, if there are two or more."""
    others = [systems for name, systems in groups.items() if name not in in_domain]
    if not in_domain or len(others) < 2:
        return {}
    return {
        OUT_OF_DOMAIN: {
            system: {measure: _mean(each[system][measure] for each in others) for measure in MEASURES}
            | {"items": sum(each[system]["items"] for each in others), "agreement": {}}
            for system in others[0]
            if all(system in each for each in others)
        }
    }


def _percentage(values: dict[tuple[Item, str], float]) -> float | None:
    items = gather(values, lambda key: key[0]).values()
    return _mean(100 * statistics.fmean(values[key] for key in keys) for keys in items)


def _mean(values: Iterable[Any]) -> float | None:
    values = list(values)
    return statistics.fmean(values) if values and None not in values else None
