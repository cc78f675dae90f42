"""sacreBLEU's BLEU and chrF, by sentence and by document, summed as the lines go by."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.lines import clean
from jaxdocmt.text.documents import Row, batched, group
from jaxdocmt.text.languages import base_language
from jaxdocmt.text.sentences import join_sentences

PAPER_CHUNK = 4  # The document-level paper scores English-Russian in chunks of so many sentences.
LONGEST_DOCUMENT = 2000  # Lines. A longer one is scored in parts, so that memory is bounded.
# The languages whose words are not what spaces divide. sacreBLEU has tokenisers for the first three.
_SCRIPTS = {
    "zh": r"\p{Han}",
    "ja": r"[\p{Hiragana}\p{Katakana}]",
    "ko": r"\p{Hangul}",
    "th": r"\p{Thai}",
    "lo": r"\p{Lao}",
    "km": r"\p{Khmer}",
    "my": r"\p{Myanmar}",
    "bo": r"\p{Tibetan}",
}
_TOKENISERS = dict.fromkeys(["th", "lo", "km", "my", "bo", "dz"], "char") | dict.fromkeys(["yue", "wuu", "lzh"], "zh")


class CorpusMetric:
    """A metric's counts, summed over segments. sacreBLEU has no public way to keep them."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self.counts: Any = 0

    def add(self, hypothesis: str, *references: str) -> np.ndarray:
        """Returns the segment's own counts."""
        counts = np.array(self._metric._extract_corpus_statistics([hypothesis], [[x] for x in references])[0])
        self.counts = self.counts + counts
        self._forget_texts()
        return counts

    def _forget_texts(self) -> None:
        """sacreBLEU's tokenisers keep their last 65,536 inputs, and ours can be whole documents."""
        tokeniser = getattr(self._metric, "tokenizer", None)
        for stage in filter(None, [tokeniser, getattr(tokeniser, "_post_tokenizer", None)]):
            getattr(type(stage).__call__, "cache_clear", lambda: None)()

    def score(self, counts: np.ndarray | None = None) -> float:
        return float(self._metric._compute_score_from_stats((self.counts if counts is None else counts).tolist()).score)

    @property
    def signature(self) -> str:
        return str(self._metric.get_signature())


def scoring_language(given: str, text: str) -> str:
    """Returns the language that chooses BLEU's tokeniser: the given one, unless the text's script needs another."""
    letters = len(regex.findall(r"\p{L}", text))
    counts = {language: len(regex.findall(script, text)) for language, script in _SCRIPTS.items()}
    if 10 * counts["ja"] > counts["zh"]:  # Japanese is written in Chinese characters too.
        counts["ja"] += counts.pop("zh")
    language = max(counts, key=counts.__getitem__)
    # Each of these signs says more than a Latin letter does, so a fifth of the letters is most of the text.
    return language if base_language(given) not in _SCRIPTS and 5 * counts[language] > letters else given


def new_metrics(target_lang: str) -> dict[str, CorpusMetric]:
    language = base_language(target_lang)
    try:
        return {
            "bleu": CorpusMetric(BLEU(trg_lang=language, tokenize=_TOKENISERS.get(language))),
            "chrf": CorpusMetric(CHRF()),
        }
    except RuntimeError:
        raise UserError(f"BLEU for {language} needs a tokeniser. Run: pip install 'sacrebleu[{language}]'") from None


def new_chunk_tally() -> CorpusMetric:
    """Returns the document paper's BLEU on chunks, which scores as multi-bleu.perl -lc does."""
    return CorpusMetric(BLEU(lowercase=True, tokenize="none", smooth_method="none", force=True))


def texts_of(row: Row) -> list[str]:
    """Returns a row's texts and its further references. A missing one repeats the first, which changes no score."""
    return [*map(clean, (*row.texts, *(text or row.texts[1] for text in row.references)))]


def in_chunks(document: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """Joins each column of a document's lines into the paper's chunks."""
    return ([*map(" ".join, zip(*chunk, strict=True))] for chunk in batched(document, PAPER_CHUNK))


def measure(rows: Iterable[Row], target_lang: str = "", with_ids: bool = False) -> dict[str, Any]:
    """Returns the scores of rows of a hypothesis and its references, with counts and signatures.

    Rows with no boundary among them get no score by document, unless they came `with_ids` that say they are one.
    """
    by_sentence, by_document = new_metrics(target_lang), new_metrics(target_lang)
    by_chunk = new_chunk_tally()
    sentences = documents = 0
    for document in group(row for row in rows if not row.blank):
        documents += 1
        for part in batched(map(texts_of, document), LONGEST_DOCUMENT):
            sentences += len(part)
            for pair, tally in itertools.product(part, by_sentence.values()):
                tally.add(*pair)
            for tally in by_document.values():
                tally.add(*(join_sentences(side, target_lang) for side in zip(*part, strict=True)))
            for chunk in in_chunks(part):
                by_chunk.add(*chunk)
    require(sentences, "There is no text to score. Give a hypothesis and a reference that are not empty.")
    by_document = by_document if documents > 1 or with_ids else {}
    tallies = (
        by_sentence | {f"document_{name}": tally for name, tally in by_document.items()} | {"chunk_bleu": by_chunk}
    )
    return {name: tally.score() for name, tally in tallies.items()} | {
        "sentences": sentences,
        "documents": documents,
        "signatures": {name: tally.signature for name, tally in tallies.items()},
    }
