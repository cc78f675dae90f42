"""Counts the lines that an exported model translates exactly as our own greedy search does.

python -m benchmarks.exports MODEL FILE [SOURCE_LANG TARGET_LANG]
"""

import itertools
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import jaxdocmt
from jaxdocmt.files.lines import read_lines

LINES = 200


def main(model: str, file: str, source_lang: str | None = None, target_lang: str | None = None) -> None:
    languages: dict[str, Any] = {"source_lang": source_lang, "target_lang": target_lang}
    lines = [*itertools.islice(read_lines(Path(file), "utf-8"), LINES)]
    system = jaxdocmt.load(
        model, beam_size=1, guard=False, context_sentences=0, split_sentences=False, dtype="float32", **languages
    )
    (ours,) = system.translate([lines])
    for to in ("transformers", "ctranslate2"):
        with tempfile.TemporaryDirectory() as scratch:
            folder = jaxdocmt.export(model, to, Path(scratch, to), **languages)
            code = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text("utf-8"), re.DOTALL)[0]
            code = re.sub(r"beam_size=\d+", "beam_size=1", code).replace('"pt"))', '"pt"), num_beams=1)')
            names: dict[str, Any] = {}
            exec(code.replace(repr(to), repr(str(folder))), names)
            differing = [(x, y) for x, y in zip(ours, map(names["translate"], lines), strict=True) if x != y]
        print(f"{to}: {len(lines) - len(differing)} of {len(lines)}")
        for own, other in differing:
            print(f"  ours:   {own}\n  theirs: {other}")


if __name__ == "__main__":
    main(*sys.argv[1:])
