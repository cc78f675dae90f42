"""Starts a human evaluation: checks its options, draws the sample, and writes the first round's pages and the key."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.assigning import first_round
from jaxdocmt.evaluation.human.campaign import KEY, REFERENCE, RETURNED, Campaign, Passage
from jaxdocmt.evaluation.human.handing_out import hand_out
from jaxdocmt.evaluation.human.options import RatingOptions
from jaxdocmt.evaluation.human.questions import PROTOCOLS
from jaxdocmt.evaluation.human.sets import FinishedRun, read_passages
from jaxdocmt.evaluation.human.spellings import require_distinct

JUDGEMENTS = 3


def prepare(folder: Path, options: RatingOptions, run: FinishedRun | None) -> Campaign | None:
    """Returns the campaign that it has written into `folder`, or None if a set only asked to write its sources."""
    require(options.protocol in PROTOCOLS, f"The protocol is {options.protocol!r}. Give one of {', '.join(PROTOCOLS)}.")
    counts = [options.judgements, options.max_sentences, options.sample, *(each.sample for each in options.sets)]
    require(all(x is None or x > 0 for x in counts), "Give 1 or more as judgements, max_sentences and sample.")
    judgements = _judgements(options)
    require(folder.is_dir() or not os.path.lexists(folder), f"{folder} is not a folder. Give a new --output.")
    require(
        not folder.exists() or not any(folder.glob("[!.]*")),
        f"{folder} is not empty, and its key may be needed for ratings to come. Give a new --output.",
    )
    passages, in_domain = read_passages(options, run)
    if any(each.write_sources for each in options.sets):
        return None
    systems = _systems(options, passages)
    require_distinct(systems, "systems")
    passages = [
        x._replace(translations={y: x.translations[y] for y in systems if y in x.translations}) for x in passages
    ]
    campaign = Campaign(
        protocol=options.protocol,
        raters=[*options.raters],
        judgements=judgements,
        seed=options.seed,
        baseline=systems[0],
        in_domain=in_domain,
        passages=passages,
    )
    campaign = first_round(campaign, _pairs(options, systems))
    require(campaign.pages, "No set has the translations that are to be rated. Give each set its --hyp files.")
    hand_out(campaign, folder / KEY)
    (folder / RETURNED).mkdir()
    return campaign


def _judgements(options: RatingOptions) -> int:
    raters = options.raters
    for rater in raters:
        require(re.fullmatch(r"\w[\w .'@+-]{0,59}", rater), f"{rater!r} cannot name a file. Give a plainer name.")
    require(raters and not isinstance(raters, str), "Give --raters one name or more.")
    require_distinct(raters, "raters")
    judgements = options.judgements or (min(JUDGEMENTS, len(raters)) if options.protocol == "adequacy" else JUDGEMENTS)
    require(
        judgements <= len(raters),
        f"Each item needs {judgements} raters, and --raters names {len(raters)}. Name more, or lower --judgements.",
    )
    return judgements


def _systems(options: RatingOptions, passages: Sequence[Passage]) -> list[str]:
    """Returns the systems to rate, with the reference last. In a preference it has no part unless a pair names it."""
    found = [*dict.fromkeys(name for passage in passages for name in passage.translations)]
    paired = [name for pair in options.pairs or () for name in pair]
    require(set(found) - {REFERENCE}, "There is no translation to rate. Give --hyp, --model or a run with a test set.")
    for name in [*(options.systems or ()), *paired]:
        require(name in found, f"There is no system {name!r}. Give some of {', '.join(found)}.")
    systems = [name for name in dict.fromkeys(paired or options.systems or found) if name != REFERENCE]
    require(systems, "Give --systems one that is not the reference.")
    with_reference = REFERENCE in (paired if options.protocol == "preference" else found)
    return [*systems, REFERENCE] if with_reference else systems


def _pairs(options: RatingOptions, systems: Sequence[str]) -> list[Sequence[str]]:
    if options.protocol != "preference":
        require(not options.pairs, "--pair is for --protocol=preference.")
        return []
    pairs = options.pairs or itertools.combinations(systems, 2)  # Each is then seen equally often.
    pairs = [*map(list, pairs)]
    require(
        pairs and all(len(pair) == len({*pair}) == 2 for pair in pairs), "A preference needs two systems: --pair=A,B."
    )
    return [*{frozenset(pair): pair for pair in pairs}.values()]
