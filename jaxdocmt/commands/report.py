"""`jaxdocmt report`."""

import argparse

from jaxdocmt.report.page import PAGE, TABLES, write_report


def run(options: argparse.Namespace) -> None:
    write_report(options.workdir, options.model, options.human)
    print(f"Open {options.workdir / PAGE}. Its tables are in {options.workdir / TABLES} as Markdown, CSV and LaTeX.")
