"""`jaxdocmt human prepare`."""

import argparse
import shlex

import jaxdocmt
from jaxdocmt.commands.parser import keywords
from jaxdocmt.errors import require
from jaxdocmt.evaluation.human.campaign import KEY, RETURNED
from jaxdocmt.evaluation.human.options import RatingOptions, RatingSet


def run(options: argparse.Namespace) -> None:
    folder, first = options.output, options.sets[0]
    require(len(dict(options.model)) == len(options.model), "Two of --model have one name.")
    options.models, options.sample = dict(options.model), first.sample
    options.sets = [] if first == RatingSet(sample=first.sample) else options.sets  # That is for a --workdir.
    campaign = jaxdocmt.prepare_ratings(folder, workdir=options.workdir, **keywords(options, RatingOptions))
    if not campaign:
        print("Translate the sources, then run this again with --hyp=NAME=FILE in the place of --write_sources.")
        return
    systems = ", ".join(dict.fromkeys(name for passage in campaign.passages for name in passage.translations))
    print(f"{len(campaign.passages):,} passages of {systems}, each for {campaign.judgements} of the raters. Send:")
    for page in campaign.pages:
        print(f"  {folder / 'round-1' / page.rater}.html, with {len(page.tasks):,} tasks, or the .xlsx beside it")
    print(f"Keep {folder / KEY} to yourself. Put what comes back in {folder / RETURNED}, and run:")
    print(f"  jaxdocmt human analyse --ratings={shlex.quote(str(folder / RETURNED))}")
