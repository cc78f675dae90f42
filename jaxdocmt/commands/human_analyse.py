"""`jaxdocmt human analyse`."""

import argparse

import jaxdocmt
from jaxdocmt.commands import console
from jaxdocmt.commands.parser import keywords
from jaxdocmt.evaluation.human.tables import tables_of


def run(options: argparse.Namespace) -> None:
    analysis = jaxdocmt.analyse_ratings(**keywords(options, jaxdocmt.analyse_ratings))
    if options.json:
        console.print_json(analysis.groups)
    else:
        for table in tables_of(analysis):
            console.print_titled(table)
