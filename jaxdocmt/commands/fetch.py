"""`jaxdocmt fetch`."""

import argparse

import jaxdocmt
from jaxdocmt.commands import console
from jaxdocmt.data.public.catalogue import OFFERS


def run(options: argparse.Namespace) -> None:
    if options.name is None:
        rows = [(offer.name, offer.holds, offer.licence) for offer in OFFERS]
        stored = ("tfds:FOLDER", "a TFDS translation dataset on disk", "its own")
        console.print_table([("name", "holds", "licence"), *rows, stored], left=(0, 1, 2))
        return
    for folder in jaxdocmt.fetch(
        options.name, output=options.output, downloads=options.downloads, progress=console.progress
    ):
        print(folder)
