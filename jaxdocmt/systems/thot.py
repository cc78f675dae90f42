"""All that touches Thot, the phrase-based engine of the extra `smt`."""

import functools
import importlib.util
import shutil
import urllib.parse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxdocmt.errors import require
from jaxdocmt.systems.settings import PhraseSettings

NOT_INSTALLED = "Phrase-based SMT needs an engine that is not installed. Run: pip install 'jaxdocmt[smt]'"
PHASES = 4  # Of training.
_NGRAM, _LONGEST_PHRASE, _KEPT_PHRASES = 3, 7, 20
# The engine's small models, which are not learnt: how it smooths phrases by their words, and how long they are.
_FIXED = {"lambda": "0.7 0.7", "srcsegmlentable": "Uniform", "trgsegmlentable": "Geometric", "trgcutstable": "0.999"}
_OWN_WORDS = {"NULL": "%4EULL", "UNKNOWN_WORD": "%55NKNOWN_WORD"}


class Entry(NamedTuple):
    text: str
    features: Sequence[float]  # Its score is their weighted sum.


def installed() -> bool:
    return all(map(importlib.util.find_spec, ("thot", "machine")))


def escape(text: str) -> str:
    """Percent-encodes each token, since Thot obeys markup, has field breaks in its tables and reserves two words."""
    return " ".join(_OWN_WORDS.get(token) or urllib.parse.quote(token, safe="") for token in text.split())


def train_tables(
    folder: Path, files: Sequence[Path], held_out: Sequence[str], aligner: str, advance: Callable[[int], None]
) -> None:
    """Counts the n-grams of the second of two files of escaped tokens, aligns the files and extracts their phrases.

    The library's own `train` keeps pairs back to tune on and takes no dev set, so this calls its private phases.
    """
    from machine.corpora import ParallelTextCorpus, TextFileTextCorpus
    from machine.translation.thot import ThotSmtModelTrainer
    from machine.translation.thot.thot_train_progress_reporter import ThotTrainProgressReporter

    def read(source: Path, target: Path) -> Any:
        aligned = TextFileTextCorpus(source).align_rows(TextFileTextCorpus(target))
        return ParallelTextCorpus.from_parallel_rows(list(aligned.tokenize(trainer.source_tokenizer)))

    with ThotSmtModelTrainer(aligner, ParallelTextCorpus.from_parallel_rows([])) as trainer:
        corpus, sentences = read(*files), [line.split() for line in held_out]
        trainer._train_language_model(folder / "lm", _NGRAM, corpus)
        if sentences:
            _write_ngrams_for(sentences, folder / "lm", folder / "trial")
            trainer._tune_language_model(folder / "trial", sentences, _NGRAM)
            (folder / "trial.weights").replace(folder / "lm.weights")
        for done, (name, pairs) in enumerate([("tm_invswm", corpus), ("tm_swm", corpus.invert())], start=1):
            advance(done)
            reporter = ThotTrainProgressReporter(None, None)
            trainer._generate_word_alignment_model(folder / name, pairs, corpus.count(), reporter)
    advance(3)
    _extract_phrases(folder)
    for path in (path for pattern in ("trial", "*.bestal") for path in folder.glob(pattern)):
        path.unlink()
    for path in (path for pattern in ("*.wp", "*.src", "*.trg", "*.srctrgc") for path in folder.glob(pattern)):
        path.write_bytes(b"")  # Copies of the corpus, which only further training would read.
    advance(PHASES)


def _extract_phrases(folder: Path) -> None:
    from thot.translation import AlignmentExtractor, PhraseExtractParameters, PhraseModel

    forward, backward, both = (str(folder / f"{name}.bestal") for name in ("tm_swm", "tm_invswm", "both"))
    alignments, phrases, limits = AlignmentExtractor(), PhraseModel(), PhraseExtractParameters()
    limits.max_target_phrase_length, limits.constrain_source_length = _LONGEST_PHRASE, True
    written = (
        alignments.open(forward)
        and alignments.symmetrize1(backward, both, transpose=True)
        and phrases.build(both, limits, pseudo_ml=False)
        and phrases.print_phrase_table(str(folder / "tm.ttable"), _KEPT_PHRASES)
    )
    alignments.close()
    require(written, f"The phrase table could not be written in {folder}. Check the disk's free space.")
    for suffix, content in _FIXED.items():
        (folder / f"tm.{suffix}").write_text(content)


def _write_ngrams_for(sentences: Sequence[list[str]], model: Path, path: Path) -> None:
    """Writes a small model that scores these sentences as the whole one does, since tuning loads it up to 200 times.

    A line is an n-gram, its history's count and its own, so any one line of a history gives that count.
    """
    padded = [("<s>", *words, "</s>") for words in sentences]
    ngrams = {x[at : at + n] for x in padded for n in range(1, _NGRAM + 1) for at in range(len(x))}
    histories = set(ngrams)
    with open(model, encoding="utf-8") as lines, open(path, "w", encoding="utf-8") as file:
        for line in lines:
            ngram = tuple(line.split()[:-2])
            if len(ngram) == 1 or ngram in ngrams or ngram[:-1] in histories or "<unk>" in ngram:
                histories.discard(ngram[:-1])
                file.write(line)


class Tables:
    """A trained model's files. They are read at the first translation, which can take a minute."""

    def __init__(self, folder: Path, aligner: str) -> None:
        self._folder, self._aligner = folder, aligner

    @property
    def sizes(self) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in sorted(self._folder.glob("[lt]m*"))}

    def copy_to(self, folder: Path) -> None:
        for name in self.sizes:
            shutil.copyfile(self._folder / name, folder / name)

    def search(self, texts: Sequence[str], count: int, settings: PhraseSettings) -> list[list[Entry]]:
        model = self._model
        from thot.translation import SmtDecoder

        model.weights, model.w, model.non_monotonicity = list(settings.weights), settings.options, settings.jump
        decoder = SmtDecoder(model)
        decoder.s, decoder.is_breadth_first = settings.stack, True
        found = decoder.translate_n_batch([*map(escape, texts)], count)  # `translate_batch` weights the features.
        return [[Entry(urllib.parse.unquote(" ".join(x.target)), x.score_components) for x in own] for own in found]

    def align(self, source: Sequence[str], target: Sequence[str]) -> np.ndarray:
        """Returns [target, source]: the links between tokens that the word aligners of both directions find."""
        own, other = ([*map(escape, tokens)] for tokens in (source, target))
        forward_ST = self._model.direct_word_alignment_model.get_best_alignment(own, other)[1].to_numpy()
        backward_TS = self._model.inverse_word_alignment_model.get_best_alignment(other, own)[1].to_numpy()
        links_TS = forward_ST.T.astype(float) + backward_TS
        return np.asarray(links_TS / np.maximum(links_TS.sum(axis=1, keepdims=True), 1))

    @functools.cached_property
    def _model(self) -> Any:
        require(installed(), NOT_INSTALLED)
        from machine.translation.thot import ThotSmtParameters, ThotWordAlignmentModelType
        from machine.translation.thot.thot_utils import load_smt_model

        prefixes = ThotSmtParameters(*(str(self._folder / name) for name in ("tm", "lm")))
        return load_smt_model(ThotWordAlignmentModelType[self._aligner.upper()], prefixes)
