"""A table of results, as Markdown, CSV or LaTeX. Whatever its cells hold stays text."""

import re
from typing import NamedTuple

from jaxdocmt.files.spreadsheets import as_csv

_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "α": r"$\alpha$"}
)


class Table(NamedTuple):
    title: str
    rows: list[list[str]]  # The first is the heading.
    note: str = ""

    def as_files(self) -> dict[str, str]:
        """Returns the table in each format, by the format's suffix."""
        return {"md": self._markdown(), "csv": as_csv(self.rows), "tex": self._latex()}

    def _markdown(self) -> str:
        def escape(text: str) -> str:
            return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))

        heading, *rows = ([*map(escape, row)] for row in self.rows)
        lines = [f"| {' | '.join(row)} |" for row in (heading, ["---", *["--:"] * len(heading[1:])], *rows)]
        return "\n".join([*lines, *(["", escape(self.note)] if self.note else []), ""])

    def _latex(self) -> str:
        """Returns the table as LaTeX, for the package booktabs."""
        heading, *rows = (" & ".join(_one_line(x).translate(_LATEX) for x in row) + r" \\" for row in self.rows)
        caption = _one_line(f"{self.title}. {self.note}").translate(_LATEX)
        opening = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{l{'r' * len(self.rows[0][1:])}}}"]
        ending = [r"\end{tabular}", rf"\caption{{{caption}}}", r"\end{table}", ""]
        return "\n".join([*opening, r"\toprule", heading, r"\midrule", *rows, r"\bottomrule", *ending])


def figure(value: float | None, places: int = 1, starred: bool = False) -> str:
    """Returns a number as a table's cell, which is empty for None."""
    return "" if value is None else f"{value:z.{places}f}{'*' * starred}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
