"""`jaxdocmt rerank`."""

import argparse
import math

from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import write_results
from jaxdocmt.errors import require
from jaxdocmt.files.protection import check_paths
from jaxdocmt.formats.nbest import read_entries, with_entries
from jaxdocmt.text.documents import Candidate, in_blocks, read_rows


def run(options: argparse.Namespace) -> None:
    require(math.isfinite(options.list_weight), f"--list_weight is {options.list_weight}. Give a number.")
    check_paths([options.nbest_file, options.source, options.doc_ids], options.output, model=options.model)
    entries = read_entries(options.nbest_file, options.encoding, options.join_bpe)
    weighted = ((number, Candidate(text, options.list_weight * score)) for number, (text, score) in entries)
    rows = with_entries(read_rows([options.source], options.doc_ids, options.encoding), weighted)
    write_results(open_system(options).rerank_lines(in_blocks(rows)), options.output, "Reranked")
