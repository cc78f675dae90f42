"""Document-level machine translation.

>>> jaxdocmt.load("runs/demo/systems/doc2doc").translate([["First sentence.", "Second."], ["Another document."]])
"""

from jaxdocmt.api import (
    analyse_ratings,
    dry_run,
    evaluate,
    evaluate_candidate_scores,
    evaluate_contrastive,
    export,
    fetch,
    load,
    load_checker,
    prepare_ratings,
    run,
    write_candidates,
    write_report,
)
from jaxdocmt.errors import UserError
from jaxdocmt.evaluation.human.options import RatingSet
from jaxdocmt.extensions import load_extensions, register

__all__ = [
    "RatingSet",
    "UserError",
    "analyse_ratings",
    "dry_run",
    "evaluate",
    "evaluate_candidate_scores",
    "evaluate_contrastive",
    "export",
    "fetch",
    "load",
    "load_checker",
    "load_extensions",
    "prepare_ratings",
    "register",
    "run",
    "write_candidates",
    "write_report",
]
__version__ = "0.1.0"
