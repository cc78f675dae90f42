"""`jaxdocmt export`."""

import argparse

import jaxdocmt
from jaxdocmt.commands.parser import keywords


def run(options: argparse.Namespace) -> None:
    folder = jaxdocmt.export(**keywords(options, jaxdocmt.export))
    print(f"Saved in {folder}. {folder / 'README.md'} shows how to use it.")
