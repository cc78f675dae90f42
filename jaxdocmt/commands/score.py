"""`jaxdocmt score`."""

import argparse

from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import arriving_blocks, write_results
from jaxdocmt.text.documents import read_rows
from jaxdocmt.text.lines import STDIN


def run(options: argparse.Namespace) -> None:
    rows = read_rows([options.source, options.target], options.doc_ids, options.encoding)
    scores = open_system(options).score_lines(arriving_blocks(rows))
    write_results((f"{score:.6f}" for score in scores), STDIN, "Scored")
