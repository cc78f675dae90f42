"""`jaxdocmt score`."""

import argparse

from jaxdocmt.commands.model import open_system
from jaxdocmt.commands.streaming import write_results
from jaxdocmt.errors import UserError, require
from jaxdocmt.evaluation.likelihood import cxmi
from jaxdocmt.files.lines import STDIN
from jaxdocmt.files.protection import check_paths
from jaxdocmt.formats.names import require_lines
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.text.documents import arriving_blocks, read_rows


def run(options: argparse.Namespace) -> None:
    check_paths([options.source, options.target, options.doc_ids])
    require_lines([options.source, options.target])
    rows, system = read_rows([options.source, options.target], options.doc_ids, options.encoding), open_system(options)
    if not options.cxmi:
        write_results((f"{score:.6f}" for score in system.score_lines(arriving_blocks(rows))), STDIN, "Scored")
    elif isinstance(system, DirectSystem):
        require(
            system.max_sentences > 1,
            "This model reads one sentence at a time. If it is pretrained, give --context_sentences.",
        )
        print(f"{cxmi(system, rows, options.context_sentences):.6f}")
    else:
        raise UserError(f"CXMI is a measure of one model. Give a folder inside this system: {', '.join(system.parts)}.")
