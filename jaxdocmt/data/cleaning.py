"""Finds the training pairs to leave out, in one pass and some 60 bytes of memory a pair.

Shapes: N lines, D documents.
"""

import array
import dataclasses
import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import ndimage

from jaxdocmt.data.corpus import Split
from jaxdocmt.text.sentences import content_length

KEPT, RATIO, OVERLAP, DUPLICATE, UNUSABLE = range(5)  # The last is blank or too long, which encoding counts.
REASONS = {RATIO: "length ratio", OVERLAP: "overlap with dev, test or a suite", DUPLICATE: "duplicate"}
PASSAGE = 3  # So many held-out lines in a row are no coincidence, however short.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cleaning:
    max_ratio: float
    drop_duplicates: bool
    stock_length: int = 0  # "Yes." stands in every corpus. To drop it would only cut documents.
    pseudo_documents: bool = False
    monolingual: bool = False

    def sides(self, pair: Sequence[str]) -> Sequence[str]:
        return pair[1:] if self.monolingual else pair


def fingerprint(texts: Iterable[str]) -> bytes:
    """Returns a hash of the texts that ignores case and spaces, so that tokenised text equals plain text."""
    return _hashed("\0".join(texts).casefold().replace(" ", "").encode())


def judge_pairs(splits: Sequence[Split], rules: Cleaning, held_out: set[bytes]) -> list[np.ndarray]:
    """Returns, for each line of each split, `KEPT` or why it is dropped. A pair may recur within its document."""
    verdicts, stock, prints, firsts, ends = bytearray(), bytearray(), bytearray(), array.array("q"), list[int]()
    marked = [split.marks_documents() for split in splits]
    for split, has_documents in zip(splits, marked, strict=True):
        longest_stock = rules.stock_length if has_documents or rules.pseudo_documents else 0
        for row in split.pair_of_each_line():
            texts = rules.sides(row.texts) if row else ()
            if row and (row.opens_document or not has_documents):
                firsts.append(len(verdicts))
                prints += bytes(8)
            if row:
                prints[-8:] = _hashed(prints[-8:] + "\0".join(texts).encode())
            stock.append(bool(row) and len(texts[0]) <= longest_stock)
            verdicts.append(_verdict(texts, rules, held_out))
        ends.append(len(verdicts))
    verdicts_N, stock_N = np.frombuffer(verdicts, np.uint8), np.frombuffer(stock, bool)
    overlap_N = verdicts_N == OVERLAP
    verdicts_N[overlap_N & stock_N & ~ndimage.binary_opening(overlap_N, np.ones(PASSAGE))] = KEPT
    if rules.drop_duplicates and firsts:
        repeated_D = np.ones(len(firsts), bool)
        repeated_D[np.unique(np.frombuffer(prints, np.uint64), return_index=True)[1]] = False
        repeated_N = np.repeat(np.append(False, repeated_D), np.diff(firsts, prepend=0, append=len(verdicts)))
        spared_N = stock_N & ~np.repeat(marked, np.diff(ends, prepend=0))
        verdicts_N[repeated_N & ~spared_N & (verdicts_N == KEPT)] = DUPLICATE
    return np.split(verdicts_N, ends[:-1])


def count_reasons(verdicts: Iterable[np.ndarray]) -> Counter[str]:
    return sum(
        (Counter({why: int((own == code).sum()) for code, why in REASONS.items()}) for own in verdicts), Counter()
    )


def _verdict(texts: Sequence[str], rules: Cleaning, held_out: set[bytes]) -> int:
    if not texts:
        return UNUSABLE
    if fingerprint(texts) in held_out:
        return OVERLAP
    lengths = [*map(content_length, texts)]
    return RATIO if rules.max_ratio and max(lengths) > rules.max_ratio * min(lengths) else KEPT


def _hashed(content: bytes | bytearray) -> bytes:
    return hashlib.blake2b(content, digest_size=8).digest()
