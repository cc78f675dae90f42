"""`jaxdocmt translate`."""

import argparse
import itertools

from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import arriving_blocks, check_paths, write_results
from jaxdocmt.text.documents import read_rows
from jaxdocmt.text.nbest import format_entries


def run(options: argparse.Namespace) -> None:
    check_paths([options.input, options.doc_ids], options.output)
    blocks = arriving_blocks(read_rows([options.input], options.doc_ids, options.encoding))
    system = open_system(options, "beam_size", "length_penalty", "temperature", "seed", "split_sentences")
    if options.nbest is None:
        results = system.translate_lines(blocks)
    else:
        results = map(format_entries, itertools.count(), system.nbest_lines(blocks, options.nbest))
    write_results(results, options.output, "Translated")
