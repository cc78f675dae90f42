"""Measures how often a pair of tags holds exactly the reference's words, where the translation has those words.

python -m benchmarks.consistency.tags DATA_FOLDER [--lines=N] [--split=dev] [--model=M]
"""

import argparse
import random
import re
from collections import defaultdict
from pathlib import Path

from lxml import etree

import jaxdocmt
from jaxdocmt.files.lines import read_lines
from jaxdocmt.runtime.process import prepare_process

SETS = ("amazon-glossary-en-de", "salesforce-en-de")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lines", type=int, help="a seeded sample of each set's lines with tags")
    parser.add_argument("--split", default="test")
    parser.add_argument("--model", default="google-t5/t5-small")
    options = parser.parse_args()
    prepare_process()
    system = jaxdocmt.load(options.model, source_lang="en", target_lang="de")
    for name in SETS:
        sides = (read_lines(options.data / "markup" / name / f"{options.split}.{x}.gz") for x in ("en", "de"))
        pairs = [pair for pair in zip(*sides, strict=True) if "</" in pair[0]]
        pairs = random.Random(0).sample(pairs, min(len(pairs), options.lines or len(pairs)))
        outputs = system.translate([[source] for source, _ in pairs])
        exact = [x for (_, reference), (output,) in zip(pairs, outputs, strict=True) for x in judged(output, reference)]
        print(f"{name}/{options.split}: {100 * sum(exact) / len(exact):.1f}% of {len(exact)} pairs, {len(pairs)} lines")


def judged(output: str, reference: str) -> list[bool]:
    """Returns whether each pair of tags is right, of those whose words in the reference are in the output."""
    (text, found), (_, wanted) = map(contents, (output, reference))
    return [
        words in found[tag]
        for tag, own in wanted.items()
        for words in own
        if words and re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text)
    ]


def contents(line: str) -> tuple[str, dict[tuple[str, str | None], list[str]]]:
    """Returns a line's text, and what the pairs of tags with each name and id hold."""
    root, held = etree.fromstring(f"<p>{line}</p>", etree.XMLParser(recover=True)), defaultdict(list)
    for element in root.iterdescendants():
        held[str(element.tag), element.get("id")].append("".join(element.itertext()).strip())
    return "".join(root.itertext()), held


if __name__ == "__main__":
    main()
