"""`jaxdocmt translate`."""

import argparse
from collections.abc import Iterable

from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import arriving_blocks, write_results
from jaxdocmt.errors import require
from jaxdocmt.systems.flow import Alternative
from jaxdocmt.text.documents import read_rows
from jaxdocmt.text.lines import STDIN

# Moses's own escapes. Its unescaping tools undo them, and no text can come out as a field break.
_ESCAPES = str.maketrans({"&": "&amp;", "|": "&#124;"})


def run(options: argparse.Namespace) -> None:
    if options.output != STDIN and options.output.is_file():
        for path in filter(None, [options.input, options.doc_ids]):
            same = path != STDIN and path.exists() and options.output.samefile(path)
            require(not same, f"--output would replace the input {path}. Give another name.")
    rows = read_rows([options.input], options.doc_ids, options.encoding)
    system = open_system(options, "beam_size", "length_penalty", "temperature", "seed", "split_sentences")
    if options.nbest is None:
        results = system.translate_lines(arriving_blocks(rows))
    else:
        lists = system.nbest_lines(arriving_blocks(rows), options.nbest)
        results = (_moses_entries(number, alternatives) for number, alternatives in enumerate(lists))
    write_results(results, options.output, "Translated")


def _moses_entries(number: int, alternatives: Iterable[Alternative]) -> str:
    return "\n".join(
        f"{number} ||| {text.translate(_ESCAPES)} ||| F0= {score:.6f} ||| {score:.6f}" for text, score in alternatives
    )
