"""`jaxdocmt report`."""

import argparse

import jaxdocmt
from jaxdocmt.report.page import TABLES


def run(options: argparse.Namespace) -> None:
    page = jaxdocmt.write_report(options.workdir, model=options.model, human=options.human)
    print(f"Open {page}. Its tables are in {page.with_name(TABLES)} as Markdown, CSV and LaTeX.")
