"""Direct assessment: z-scores by rater, then means by item and by system."""

import logging
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from scipy.stats import mannwhitneyu

from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.agreement import agreement
from jaxdocmt.evaluation.human.questions import SCORE
from jaxdocmt.evaluation.human.ratings import Item, Rating, gather
from jaxdocmt.evaluation.significance import SIGNIFICANT

_log = logging.getLogger(__name__)


class Rules(NamedTuple):
    min_ratings: int  # A rater with fewer, in all groups together, is dropped.
    max_gap: float  # An item whose scores lie further apart is discarded.
    clusters_by_wins: bool


PAPER_RULES, WMT_RULES = Rules(10, 30, False), Rules(0, 100, True)


def trusted(ratings: Sequence[Rating], rules: Rules) -> list[Rating]:
    """Returns the ratings of those raters who gave enough of them."""
    counts = Counter(rating.rater for rating in ratings)
    if dropped := sorted(rater for rater, count in counts.items() if count < rules.min_ratings):
        require(len(dropped) < len(counts), f"No rater has {rules.min_ratings} ratings. Lower --min_ratings.")
        _log.warning(f"Dropped, with under {rules.min_ratings} ratings: {', '.join(dropped)}.")
    return [rating for rating in ratings if counts[rating.rater] >= rules.min_ratings]


def disputes(ratings: Sequence[Rating], rules: Rules) -> dict[Item, int]:
    """Returns the items whose last round has scores too far apart, each with that round."""
    return {
        item: own[0].round
        for item, own in _last_rounds(ratings).items()
        if own[0].question == SCORE and max(x.value for x in own) - min(x.value for x in own) > rules.max_gap
    }


def assess(ratings: Sequence[Rating], rules: Rules, baseline: str | None) -> dict[str, dict[str, Any]]:
    """Returns one group's results, best system first. A discarded score still counts towards its rater's scale."""
    raw = ratings[0].question == SCORE
    scales = {rater: _scale(own) if raw else (0, 1) for rater, own in gather(ratings, lambda x: x.rater).items()}
    discarded = disputes(ratings, rules)
    kept = [own for item, own in _last_rounds(ratings).items() if item not in discarded]
    items = gather(kept, lambda own: own[0].item.systems[0])
    if lost := sorted({item.systems[0] for item in discarded} - items.keys()):
        _log.warning(f"In {ratings[0].item.group}, raters differ on every item of {', '.join(lost)}.")

    def mean_z(own: list[Rating]) -> float:
        return statistics.fmean((x.value - scales[x.rater][0]) / scales[x.rater][1] for x in own)

    scores = {system: [*map(mean_z, own)] for system, own in items.items()}
    means = {system: statistics.fmean(own) for system, own in scores.items()}
    ranked = sorted(scores, key=lambda system: (-means[system], system))
    p_values = {x: {y: _p_better(scores[x], scores[y]) for y in ranked if y != x} for x in ranked}
    beaten = {x: {y for y, p in p_values[x].items() if p < SIGNIFICANT} for x in ranked}
    clusters, alpha = _clusters(beaten, rules), agreement((x for x in ratings if x.item.systems), "interval")
    return {
        system: {
            "z": means[system],
            "standard_error": _standard_error(scores[system]),
            "raw": statistics.fmean(statistics.fmean(x.value for x in own) for own in items[system]) if raw else None,
            "rank": 1 + sum(other > means[system] for other in means.values()),
            "cluster": clusters[system],
            "wins": len(beaten[system]),
            "p_values": p_values[system],
            "beats_baseline": baseline in beaten[system],
            "items": len(scores[system]),
            "disputed": sum(item.systems == (system,) for item in discarded),
            "agreement": alpha,
        }
        for system in ranked
    }


def _last_rounds(ratings: Sequence[Rating]) -> dict[Item, list[Rating]]:
    """Returns each item's ratings of its last round. One rater cannot settle a dispute, so a round needs two."""

    def last(own: list[Rating]) -> list[Rating]:
        rounds = gather(own, lambda rating: rating.round)
        return rounds[max(rounds, key=lambda number: (len(rounds[number]) > 1, number))]

    items = gather((rating for rating in ratings if rating.item.systems), lambda rating: rating.item)
    return {item: last(own) for item, own in items.items()}


def _scale(ratings: list[Rating]) -> tuple[float, float]:
    values = [rating.value for rating in ratings]
    if len(set(values)) == 1:
        _log.warning(f"In {ratings[0].item.group}, {ratings[0].rater} gave only one score, which counts as z = 0.")
        return values[0], 1
    return statistics.fmean(values), statistics.stdev(values)


def _standard_error(values: list[float]) -> float | None:
    return statistics.stdev(values) / len(values) ** 0.5 if len(values) > 1 else None


def _p_better(ours: list[float], theirs: list[float]) -> float:
    if len({*ours, *theirs}) == 1:
        return 1.0
    return float(mannwhitneyu(ours, theirs, alternative="greater", method="asymptotic").pvalue)


def _clusters(beaten: dict[str, set[str]], rules: Rules) -> dict[str, list[int]]:
    """Returns the first and last rank of each system's cluster. `beaten` lists the best system first."""
    ranked, clusters = list(beaten), dict[str, list[int]]()
    for rank, system in enumerate(ranked, start=1):
        below = set(ranked[rank:])
        if rules.clusters_by_wins:
            apart = len(beaten[system]) == len(below)
        else:
            apart = all(beaten[above] >= below for above in ranked[:rank])
        if apart or not below:
            clusters |= {each: [len(clusters) + 1, rank] for each in ranked[len(clusters) : rank]}
    return clusters
