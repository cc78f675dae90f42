"""What a model's probabilities of the references say: its perplexity, and how much it uses its context."""

import math
from collections import deque
from collections.abc import Iterable, Iterator

from jaxdocmt.errors import require
from jaxdocmt.files.lines import clean
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.text.documents import BLOCK_LINES, Row, batched, group, in_blocks

MOST_SENTENCES = 10  # Unless more are asked for. Each sentence's window is scored anew, and GPT-2's could be huge.


def perplexity(model: DirectSystem, rows: Iterable[Row]) -> dict[str, float]:
    """Returns the targets' perplexity by subword and by word. A sentence's end counts as one of each."""
    subwords = words = 0

    def counted() -> Iterator[Row]:
        nonlocal subwords, words
        for row in rows:
            subwords, words = subwords + model.length(row.texts[1]), words + len(row.texts[1].split()) + 1
            yield row

    loss = -sum(model.score_lines(in_blocks(counted())))
    return {"perplexity": math.exp(loss / subwords), "word_perplexity": math.exp(min(loss / words, 700))}


def cxmi(model: DirectSystem, rows: Iterable[Row], context: int | None = None) -> float:
    """Returns the nats a subword by which context makes the references likelier (Fernandes et al., 2021)."""
    gain = subwords = 0.0
    for block in batched(
        _windows(rows, min(model.max_sentences, MOST_SENTENCES) if context is None else context + 1), BLOCK_LINES
    ):
        sources, targets = ([[pair[side] for pair in window] for window in block] for side in (0, 1))
        gain += sum(model.score_last(sources, targets)) - sum(
            model.score_last([x[-1:] for x in sources], [y[-1:] for y in targets])
        )
        subwords += sum(model.length(target[-1]) for target in targets)
    require(subwords, "There is no text to score. Give a source and a target that are not empty.")
    return gain / subwords


def _windows(rows: Iterable[Row], size: int) -> Iterator[list[list[str]]]:
    for document in group(row for row in rows if not row.blank):
        window: deque[list[str]] = deque(maxlen=size)
        for row in document:
            window.append([*map(clean, row.texts)])
            yield list(window)
