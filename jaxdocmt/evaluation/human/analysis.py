"""From ratings to each group's results, by whichever protocol they follow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.evaluation.human import adequacy, direct, preference
from jaxdocmt.evaluation.human.campaign import Campaign
from jaxdocmt.evaluation.human.progress import Progress
from jaxdocmt.evaluation.human.questions import PROTOCOLS
from jaxdocmt.evaluation.human.ratings import Item, gather
from jaxdocmt.evaluation.human.reading import Ratings


class Analysis(NamedTuple):
    protocol: str
    groups: dict[str, dict[str, Any]]  # Each system's results.
    baseline: str | None = None
    disputed: Sequence[tuple[Item, int]] = ()  # With the round.
    progress: Progress | None = None  # Of the campaign, if the ratings answer its tasks.

    def caveat(self) -> str:
        """Says why the figures may yet change, or nothing if they are final."""
        if self.progress and self.progress.awaited:
            return self.progress.summary()
        return f"Not final: disputed items ({len(self.disputed):,}) await another round." if self.disputed else ""


def analyse(read: Ratings, campaign: Campaign | None, baseline: str | None = None, **rules: Any) -> Analysis:
    """Returns each group's results. `rules` change those of direct assessment, which are WMT's or the paper's."""
    ratings, from_wmt, progress = read
    campaign = campaign if progress else None  # Its key may just lie near these files.
    questions, systems = {x.question for x in ratings}, sorted({name for x in ratings for name in x.item.systems})
    protocol = next((name for name, own in PROTOCOLS.items() if questions <= {*own}), "direct")
    require(
        len(questions) == 1 or protocol == "adequacy",
        f"These ratings are of several kinds: {', '.join(sorted(questions))}. Analyse each kind apart.",
    )
    require(baseline in (None, *systems), f"--baseline is {baseline}. Give one of {', '.join(systems)}.")
    chosen = (direct.WMT_RULES if from_wmt else direct.PAPER_RULES)._replace(**rules)
    ratings = direct.trusted(ratings, chosen) if protocol == "direct" else ratings
    groups = dict(sorted(gather(ratings, lambda rating: rating.item.group).items()))
    if protocol == "preference":
        results = {name: preference.compare_pairs(own) for name, own in groups.items()}
        return Analysis(protocol, results, progress=progress)
    if protocol == "adequacy":
        results = {name: adequacy.judge_levels(own) for name, own in groups.items()}
        results |= adequacy.average_others(results, campaign.in_domain if campaign else ())
        return Analysis(protocol, results, progress=progress)
    baseline = baseline or (campaign.baseline if campaign else None)
    results = {name: direct.assess(own, chosen, baseline) for name, own in groups.items()}
    return Analysis(protocol, results, baseline, sorted(direct.disputes(ratings, chosen).items()), progress)
