"""`jaxdocmt translate`."""

import argparse
import itertools

from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import arriving_blocks, require_new_output, write_results
from jaxdocmt.text.documents import read_rows
from jaxdocmt.text.nbest import format_entries


def run(options: argparse.Namespace) -> None:
    require_new_output(options.output, [options.input, options.doc_ids])
    blocks = arriving_blocks(read_rows([options.input], options.doc_ids, options.encoding))
    system = open_system(options, "beam_size", "length_penalty", "temperature", "seed", "split_sentences")
    if options.nbest is None:
        results = system.translate_lines(blocks)
    else:
        results = map(format_entries, itertools.count(), system.nbest_lines(blocks, options.nbest))
    write_results(results, options.output, "Translated")
