"""`jaxdocmt human prepare`."""

import argparse
import itertools
import os
import re
import shlex
from collections.abc import Sequence

from jaxdocmt.commands.human_sets import read_passages
from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.assigning import first_round
from jaxdocmt.evaluation.human.campaign import KEY, REFERENCE, RETURNED, Campaign, Passage
from jaxdocmt.evaluation.human.handing_out import hand_out
from jaxdocmt.evaluation.human.spellings import require_distinct

JUDGEMENTS = 3


def run(options: argparse.Namespace) -> None:
    folder, judgements = options.output, _judgements(options)
    require(folder.is_dir() or not os.path.lexists(folder), f"{folder} is not a folder. Give a new --output.")
    require(
        not folder.exists() or not any(folder.glob("[!.]*")),
        f"{folder} is not empty, and its key may be needed for ratings to come. Give a new --output.",
    )
    passages, in_domain = read_passages(options)
    if any(each.write_sources for each in options.sets):
        print("Translate the sources, then run this again with --hyp=NAME=FILE in the place of --write_sources.")
        return
    systems = _systems(options, passages)
    require_distinct(systems, "systems")
    passages = [
        x._replace(translations={y: x.translations[y] for y in systems if y in x.translations}) for x in passages
    ]
    campaign = Campaign(
        protocol=options.protocol,
        raters=options.raters,
        judgements=judgements,
        seed=options.seed,
        baseline=systems[0],
        in_domain=in_domain,
        passages=passages,
    )
    campaign = first_round(campaign, _pairs(options, systems))
    require(campaign.pages, "No set has the translations that are to be rated. Give each set its --hyp files.")
    pages = hand_out(campaign, folder / KEY)
    (folder / RETURNED).mkdir()
    print(f"{len(passages):,} passages of {', '.join(systems)}, each for {judgements} of the raters. Send:")
    for page in campaign.pages:
        print(f"  {pages / page.rater}.html, with {len(page.tasks):,} tasks, or the .xlsx beside it")
    print(f"Keep {folder / KEY} to yourself. Put what comes back in {folder / RETURNED}, and run:")
    print(f"  jaxdocmt human analyse --ratings={shlex.quote(str(folder / RETURNED))}")


def _judgements(options: argparse.Namespace) -> int:
    raters = options.raters
    for rater in raters:
        require(re.fullmatch(r"\w[\w .'@+-]{0,59}", rater), f"{rater!r} cannot name a file. Give a plainer name.")
    require(raters, "Give --raters one name or more.")
    require_distinct(raters, "raters")
    judgements = options.judgements or (min(JUDGEMENTS, len(raters)) if options.protocol == "adequacy" else JUDGEMENTS)
    require(
        judgements <= len(raters),
        f"Each item needs {judgements} raters, and --raters names {len(raters)}. Name more, or lower --judgements.",
    )
    return int(judgements)


def _systems(options: argparse.Namespace, passages: Sequence[Passage]) -> list[str]:
    """The reference comes last. In a preference it has no part unless a pair names it."""
    found = [*dict.fromkeys(name for passage in passages for name in passage.translations)]
    paired = [name for pair in options.pair or () for name in pair]
    require(set(found) - {REFERENCE}, "There is no translation to rate. Give --hyp, --model or a run with a test set.")
    for name in [*(options.systems or ()), *paired]:
        require(name in found, f"There is no system {name!r}. Give some of {', '.join(found)}.")
    systems = [name for name in dict.fromkeys(paired or options.systems or found) if name != REFERENCE]
    require(systems, "Give --systems one that is not the reference.")
    with_reference = REFERENCE in (paired if options.protocol == "preference" else found)
    return [*systems, REFERENCE] if with_reference else systems


def _pairs(options: argparse.Namespace, systems: Sequence[str]) -> list[list[str]]:
    if options.protocol != "preference":
        require(not options.pair, "--pair is for --protocol=preference.")
        return []
    pairs = options.pair or [*map(list, itertools.combinations(systems, 2))]  # Each is then seen equally often.
    require(
        pairs and all(len(pair) == len({*pair}) == 2 for pair in pairs), "A preference needs two systems: --pair=A,B."
    )
    return [*{frozenset(pair): pair for pair in pairs}.values()]
