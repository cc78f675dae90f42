"""How many of a campaign's ratings are back."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from jaxdocmt.evaluation.human.assigning import item_of
from jaxdocmt.evaluation.human.campaign import Campaign
from jaxdocmt.evaluation.human.ratings import Rating


class Progress(NamedTuple):
    asked: int
    missing: dict[tuple[int, str], int]  # By round and rater.

    @property
    def awaited(self) -> int:
        return sum(self.missing.values())

    def summary(self) -> str:
        if not self.awaited:
            return f"All {self.asked:,} ratings are back."
        back = self.asked - self.awaited
        return f"Not final: {back:,} of {self.asked:,} ratings are back ({100 * back // self.asked}%)."

    def gaps(self) -> list[str]:
        """Returns a sentence for each page that is not fully rated."""
        return [
            f"Round {number} lacks {count:,} of {rater}'s ratings." for (number, rater), count in self.missing.items()
        ]


def blank_ratings(campaign: Campaign) -> dict[str, Rating]:
    """Returns the rating that each task asks for, with a value of 0, by the task's id."""
    return {
        f"{page.id}-{number}": Rating(item_of(campaign, task), page.rater, task.question, 0, page.round)
        for page in campaign.pages
        for number, task in enumerate(page.tasks, start=1)
    }


def progress_of(campaign: Campaign, ratings: Iterable[Rating]) -> Progress:
    asked = set(blank_ratings(campaign).values())
    missing = asked - {rating._replace(value=0) for rating in ratings}
    return Progress(len(asked), dict(sorted(Counter((blank.round, blank.rater) for blank in missing).items())))
