"""Pairwise preference, by the majority of an item's raters."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from scipy.stats import binomtest

from jaxdocmt.evaluation.human.agreement import agreement
from jaxdocmt.evaluation.human.ratings import Rating, gather


def compare_pairs(ratings: Sequence[Rating]) -> dict[str, dict[str, Any]]:
    """Returns how often each system was preferred to each other, in percent, with the two-sided sign test."""
    results: dict[str, dict[str, Any]] = {}
    for pair, own in sorted(gather(map(_in_order, ratings), lambda rating: rating.item.systems).items()):
        verdicts = Counter(map(_majority, gather(own, lambda rating: rating.item).values()))
        decided, count, alpha = verdicts[1] + verdicts[-1], verdicts.total(), agreement(own, "nominal")
        for side in (1, -1):
            system, other = pair[::side]
            results.setdefault(system, {"against": {}})["against"][other] = {
                "better": 100 * verdicts[side] / count,
                "equal": 100 * verdicts[0] / count,
                "worse": 100 * verdicts[-side] / count,
                "undecided": 100 * verdicts[None] / count,
                "p_value": float(binomtest(verdicts[1], decided).pvalue) if decided else 1.0,
                "items": count,
                "agreement": alpha,
            }
    return results


def _in_order(rating: Rating) -> Rating:
    """Returns a preference with its two systems sorted, since raters saw them on different sides."""
    systems = tuple(sorted(rating.item.systems))
    value = rating.value if systems == rating.item.systems else -rating.value
    return rating._replace(item=rating.item._replace(systems=systems), value=value)


def _majority(ratings: list[Rating]) -> float | None:
    votes = [rating.value for rating in ratings]
    return statistics.mode(votes) if 2 * votes.count(statistics.mode(votes)) > len(votes) else None
