"""Edits one sentence of a file, and counts what a second run with the saved memory changes. Also times both runs.

python -m benchmarks.consistency.memory DATA_FOLDER [--lines=200]
"""

import argparse
import itertools
import re
import tempfile
import textwrap
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from lxml import etree

import jaxdocmt
from jaxdocmt.files.lines import read_lines
from jaxdocmt.text.documents import batched
from jaxdocmt.text.sentences import split_sentences

EDITED = "The old bridge was painted green last summer."


def _cue(number: int, sentences: Sequence[str]) -> str:
    start = f"00:{number // 60:02}:{number % 60:02}"
    return f"{number}\n{start},000 --> {start},900\n{' '.join(sentences)}\n\n"


LAYOUTS: dict[str, Callable[[Sequence[str]], str]] = {
    "lines": lambda text: "".join(f"{x}\n" for x in text),
    "prose": lambda text: "".join(
        f"{textwrap.fill(' '.join(x), break_on_hyphens=False)}\n\n" for x in batched(text, 5)
    ),
    "markdown": lambda text: "".join(f"- **{x[0]}** {' '.join(x[1:])}\n" for x in batched(text, 5)),
    "srt": lambda text: "".join(itertools.starmap(_cue, enumerate(batched(text, 2), start=1))),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lines", type=int, default=200)
    options = parser.parse_args()
    system = jaxdocmt.load("google-t5/t5-small", source_lang="en", target_lang="de")
    lines = read_lines(options.data / "ted-en-de/test.en.gz")
    whole = (x for x in lines if re.fullmatch(r"[A-Z].*[a-z][.?]", x) and len(split_sentences(x, "en")) == 1)
    text = [*itertools.islice(whole, options.lines)]
    edited = [EDITED if at == len(text) // 2 + 1 else x for at, x in enumerate(text)]
    print("| format | sentences translated again | the rest is unchanged | first run | second run |")
    for format, layout in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as folder:
            source, output, memory = (Path(folder, name) for name in ("source", "output", "memory.tmx"))
            outputs, units, seconds = [], [], []
            for version in (text, edited):
                source.write_text(layout(version), encoding="utf-8")
                start = time.perf_counter()
                system.translate_file(source, output, format=format, memory=memory, save_memory=memory)
                seconds.append(time.perf_counter() - start)
                outputs.append(_words(output.read_text(encoding="utf-8")))
                units.append(_units(memory))
        added, old = dict(units[1] - units[0]), dict(units[0])[text[len(text) // 2 + 1]]
        same = outputs[0].replace(_words(old), _words(added[EDITED])) == outputs[1]
        print(f"| {format} | {len(added)} | {same} | {seconds[0]:.1f} s | {seconds[1]:.1f} s |", flush=True)


def _units(memory: Path) -> set[tuple[str, str]]:
    texts = ["".join(segment.xpath("text()")) for segment in etree.parse(memory).iter("seg")]
    return set(zip(texts[::2], texts[1::2], strict=True))


def _words(text: str) -> str:
    return " ".join(text.split())


if __name__ == "__main__":
    main()
