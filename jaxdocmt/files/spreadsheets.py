"""Reads tables as spreadsheet programs save them, and writes ones in which no text is a formula."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import clean, read_text

LONGEST_CELL = 32_767  # Excel's limit.
_NEEDS_A_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_FORMULA = re.compile(r"\s*[=+@-](?![\d.]+\*?$)")  # A signed number is none.


def read_table(path: Path, encoding: str) -> list[tuple[int, list[str]]]:
    """Returns the line number and the cells of each row of a CSV or XLSX file that is not blank."""
    rows = _read_workbook(path) if path.suffix.lower() == ".xlsx" else _read_csv(path, encoding)
    return [(number, [*map(clean, cells)]) for number, cells in rows if "".join(cells).strip()]


def write_workbook(path: Path, rows: Sequence[Sequence[str]], choices: Sequence[Sequence[str]] = ()) -> None:
    """Writes a heading and rows as XLSX. `choices` has each row's drop-down list, for its last cell."""
    import openpyxl  # Slow to import.
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = openpyxl.Workbook()
    sheet, wrapped = book.worksheets[0], Alignment(wrap_text=True, vertical="top")
    sheet.freeze_panes = "A2"
    for column, texts in enumerate(zip(*rows, strict=True), start=1):
        for row, text in enumerate(texts, start=1):
            coded = _NEEDS_A_CODE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
            require(len(coded) <= LONGEST_CELL, f"The text that begins {text[:40]!r} is too long for a spreadsheet.")
            cell = sheet.cell(row, column, coded or None)
            cell.alignment, cell.font = wrapped, Font(bold=row == 1)
            if text:
                cell.data_type, cell.quotePrefix = "s", True
        sheet.column_dimensions[cell.column_letter].width = min(60, 4 + max(map(len, texts)))
    for offered in dict.fromkeys(map(",".join, filter(None, choices))):
        cells = (sheet.cell(at, len(rows[0])).coordinate for at, x in enumerate(choices, 2) if ",".join(x) == offered)
        rule = DataValidation(type="list", formula1=f'"{offered}"', sqref=" ".join(cells), showErrorMessage=True)
        sheet.add_data_validation(rule)
    book.save(path)


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    """Returns rows as CSV. A cell that a spreadsheet would run as a formula gets an apostrophe first."""
    text = io.StringIO()
    csv.writer(text).writerows(["'" * bool(_FORMULA.match(cell)) + cell for cell in row] for row in rows)
    return text.getvalue()


def _read_csv(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(read_text(path, encoding), newline=None).readlines()
    lines[:1] = ["\n" if line.lower().startswith("sep=") else line for line in lines[:1]]  # A hint for Excel.
    heading = next((line for line in lines if line.strip()), "")
    delimiter = max(",;\t", key=heading.count)
    if delimiter not in heading or (delimiter == "\t" and "sys_id" in heading):  # WMT's files mix tabs and spaces.
        lines, delimiter = [" ".join(line.split()) for line in lines], " "
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    done = 0
    try:
        for row in reader:
            yield (done := reader.line_num), row
    except csv.Error:
        raise UserError(f"Line {done + 1:,} of {path} has a stray quotation mark. Remove it, or give XLSX.") from None


def _read_workbook(path: Path) -> Iterable[tuple[int, list[str]]]:
    import openpyxl

    try:
        sheet = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True).worksheets[0]
        sheet.reset_dimensions()  # Some programs state them wrongly.
        return [*enumerate((["" if x is None else str(x) for x in row] for row in sheet.values), start=1)]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise UserError(f"{path} is not a workbook ({error}). Save it again, as XLSX or CSV.") from None
