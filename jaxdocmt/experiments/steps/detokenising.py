"""The step that makes a tokenised corpus plain, so that it can stand beside plain ones."""

import dataclasses
import itertools
import logging
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from jaxdocmt.data.corpus import Split
from jaxdocmt.experiments.store import Store
from jaxdocmt.files.lines import read_lines
from jaxdocmt.text.styles import Style, restyler, style_of

PLAIN, SAMPLE_LINES = "plain.txt", 1000

_log = logging.getLogger(__name__)


def detokenised(split: Split, languages: tuple[str, str], store: Store) -> Split:
    """Returns the split with a detokenised copy in the place of each tokenised file."""

    def plain(path: Path, language: str) -> Path:
        def lines(most: int | None = None) -> Iterator[str]:
            return itertools.islice(read_lines(path, split.encoding, "--config.data.encoding"), most)

        def make(folder: Path) -> None:
            _log.info(f"Detokenising {path}.")
            deque(split.pairs(), maxlen=0)  # An error must name the user's files, and not their plain copies.
            restyle = restyler(language, Style(tokenised=True), Style())
            # The byte order mark overrides data.encoding, which the split's other files still need.
            with open(folder / PLAIN, "w", encoding="utf-8-sig", newline="\n") as file:
                file.writelines(f"{restyle(line)}\n" for line in lines())

        if not style_of(lines(SAMPLE_LINES)).tokenised:
            return path
        inputs = {"files": store.files.digests([path]), "encoding": split.encoding, "detokenised": language}
        return store.step("lines", inputs, make).folder / PLAIN

    source, target = languages
    return dataclasses.replace(
        split,
        source=plain(split.source, source),
        target=plain(split.target, target),
        references=tuple(plain(path, target) for path in split.references),
    )
