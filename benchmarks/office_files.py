"""Times `translate` on a Word document, on its text alone, and on a tenth of it.

python -m benchmarks.office_files SYSTEM TEXT [--pages=300]

A page has 300 words of TEXT, in paragraphs of five sentences. Each paragraph has a bold word, and its runs are cut in
mid-sentence, as editing leaves them. Each time is that of a whole command, with a warm compilation cache.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import docx

from benchmarks import report
from jaxdocmt.text.documents import read_rows

WORDS_A_PAGE, WORDS_A_RUN = 300, 12


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system")
    parser.add_argument("text", type=Path)
    parser.add_argument("--pages", type=int, default=300)
    options = parser.parse_args()
    lines = [row.texts[0] for row in read_rows([options.text], None) if not row.blank]
    paragraphs = [" ".join(lines[at : at + 5]).split() for at in range(0, len(lines), 5)]
    ends = [*itertools.accumulate(map(len, paragraphs))]
    assert ends[-1] >= options.pages * WORDS_A_PAGE, "The text is too short."
    print(report.machine())
    tenth = options.pages // 10
    for pages, suffix in [(tenth, "docx"), (tenth, "docx"), (options.pages, "docx"), (options.pages, "txt")]:
        own = [x for x, end in zip(paragraphs, ends, strict=True) if end <= pages * WORDS_A_PAGE]
        print(f"{pages} pages as {suffix}: {_seconds(options.system, own, suffix):.1f} s", flush=True)


def _seconds(system: str, paragraphs: list[list[str]], suffix: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"book.{suffix}")
        if suffix == "docx":
            _write_docx(path, paragraphs)
        else:
            path.write_text("\n".join(map(" ".join, paragraphs)), encoding="utf-8")
        flags = [
            f"--model={system}",
            "--source_lang=en",
            "--target_lang=de",
            f"--input={path}",
            f"--output={path.with_stem('out')}",
        ]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "jaxdocmt.main", "translate", *flags], check=True, capture_output=True)
        return time.perf_counter() - start


def _write_docx(path: Path, paragraphs: list[list[str]]) -> None:
    document = docx.Document()
    for words in paragraphs:
        paragraph, (first, bold, *rest) = document.add_paragraph(), words
        paragraph.add_run(f"{first} ")
        paragraph.add_run(bold).bold = True
        for at in range(0, len(rest), WORDS_A_RUN):
            paragraph.add_run(" " + " ".join(rest[at : at + WORDS_A_RUN]))
    document.save(str(path))


if __name__ == "__main__":
    main()
