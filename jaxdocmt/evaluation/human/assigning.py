"""Who rates what, and in which order."""

import dataclasses
import hashlib
import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from jaxdocmt.evaluation.human.campaign import Campaign, Page, Task
from jaxdocmt.evaluation.human.questions import PROTOCOLS
from jaxdocmt.evaluation.human.ratings import Item


def first_round(campaign: Campaign, pairs: Sequence[Sequence[str]]) -> Campaign:
    """Returns the campaign with its first pages. Raters take passages in turn, and judge every system on each.

    With `pairs`, those systems are shown side by side, each as often on the left as on the right.
    """
    rng, turns, tasks = _generator(campaign), itertools.cycle(campaign.raters), defaultdict[str, list[Task]](list)
    lefts: dict[tuple[str, ...], int] = defaultdict(lambda: rng.randrange(2))
    order = rng.sample(range(len(campaign.passages)), len(campaign.passages))
    for index in sorted(order, key=lambda index: campaign.passages[index].group):
        present = campaign.passages[index].translations
        shown = [pair for pair in pairs if present.keys() >= {*pair}] if pairs else [[system] for system in present]
        for rater, systems in itertools.product(itertools.islice(turns, campaign.judgements), shown):
            lefts[rater, *systems] += 1
            sides = systems[::-1] if lefts[rater, *systems] % 2 else systems
            tasks[rater] += [Task(index, question, sides) for question in PROTOCOLS[campaign.protocol]]
    return _with_round(campaign, tasks, rng)


def next_round(campaign: Campaign, disputed: Collection[tuple[Item, int]]) -> Campaign:
    """Returns the campaign with pages for the disputed items, unless they have gone out since the given round.

    An item goes to the raters who have seen it least and, of them, to those with the least to do.
    """
    latest, seen, tasks = dict[Item, int](), Counter[tuple[Item, str]](), defaultdict[str, list[Task]](list)
    originals = {}
    for page in campaign.pages:
        for task in page.tasks:
            item = item_of(campaign, task)
            latest[item], originals[item] = page.round, task
            seen[item, page.rater] += 1
    for item in sorted(item for item, number in disputed if latest.get(item) == number):
        ranked = sorted((seen[item, rater], len(tasks[rater]), rater) for rater in campaign.raters)
        for *_, rater in ranked[: campaign.judgements]:
            tasks[rater].append(originals[item])
    return _with_round(campaign, tasks, _generator(campaign))


def item_of(campaign: Campaign, task: Task) -> Item:
    passage = campaign.passages[task.passage]
    return Item(passage.group, passage.place, tuple(task.systems))


def _generator(campaign: Campaign) -> random.Random:
    """Returns a generator seeded by the whole key, so that a page's order cannot be worked out without it."""
    return random.Random(hashlib.sha256(repr(campaign).encode(errors="replace")).digest())


def _with_round(campaign: Campaign, tasks: dict[str, list[Task]], rng: random.Random) -> Campaign:
    number, pages = 1 + max((page.round for page in campaign.pages), default=0), list(campaign.pages)
    for rater in filter(tasks.get, campaign.raters):
        shuffled = rng.sample(tasks[rater], len(tasks[rater]))
        shuffled.sort(key=lambda task: PROTOCOLS[campaign.protocol].index(task.question))
        pages.append(Page(f"p{rng.getrandbits(48):012x}", number, rater, shuffled))
    return dataclasses.replace(campaign, pages=pages)
