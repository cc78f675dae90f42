"""Times what could leave a batch empty: one document with context, and a folder of small files.

python -m benchmarks.batching TEXT [--rounds=3]

TEXT has English sentences, one a line. Each case runs as a whole command with a warm compilation cache, and again in a
process that has its model loaded.
"""

import argparse
import functools
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import jaxdocmt
from benchmarks import report
from jaxdocmt.runtime.process import prepare_process
from jaxdocmt.text.documents import read_rows

MODEL, SENTENCES, FILES, PARAGRAPH = "google-t5/t5-small", 40, 50, 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    prepare_process()
    rows = (row for row in read_rows([options.text], None) if not row.blank)
    lines = [row.texts[0] for row in itertools.islice(rows, FILES * PARAGRAPH)]
    paragraphs = [" ".join(lines[at : at + PARAGRAPH]) + "\n" for at in range(0, len(lines), PARAGRAPH)]
    system = jaxdocmt.load(MODEL, source_lang="en", target_lang="de", context_sentences=0)
    print(report.machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "document.txt").write_text("\n".join(lines[:SENTENCES]) + "\n", encoding="utf-8")
        (folder / "one.md").write_text("\n".join(paragraphs), encoding="utf-8")
        (folder / "many").mkdir()
        for number, paragraph in enumerate(paragraphs):
            (folder / f"many/{number}.md").write_text(paragraph, encoding="utf-8")

        def command(path: Path, context: int) -> None:
            flags = [f"--model={MODEL}", "--source_lang=en", "--target_lang=de", f"--context_sentences={context}"]
            flags += [f"--input={path}", f"--output={path}.out"]
            subprocess.run(
                [sys.executable, "-m", "jaxdocmt.main", "translate", *flags], check=True, capture_output=True
            )

        def loaded(path: Path, context: int) -> None:
            system.with_search(context_sentences=context).translate_file(path, f"{path}.out")

        for way in (command, loaded):
            cases = [("document.txt", 0), ("document.txt", 1), ("one.md", 0), ("many", 0)]
            runs = [functools.partial(way, folder / path, context) for path, context in cases]
            _, *rounds = ([*map(_seconds, runs)] for _ in range(1 + options.rounds))  # The first one compiles.
            alone, in_context, one, many = map(statistics.median, zip(*rounds, strict=True))
            print(f"{way.__name__}: context 0 {alone:.1f} s, 1 {in_context:.1f} s, ratio {in_context / alone:.2f}")
            print(
                f"{way.__name__}: one file {one:.1f} s, {FILES} files {many:.1f} s, ratio {many / one:.2f}", flush=True
            )


def _seconds(run: Callable[[], None]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
