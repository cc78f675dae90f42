"""A model on its devices: searches and scores windows of subword ids."""

import functools
import itertools
import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxdocmt.decoding import search
from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.contrast import Contrasted
from jaxdocmt.decoding.decoder import Ensemble
from jaxdocmt.decoding.document_beam import Choice, Path, search_documents
from jaxdocmt.decoding.pool import Method, Task, run_searches
from jaxdocmt.decoding.scoring import MAX_SCORED_TOKENS, score_pairs
from jaxdocmt.decoding.workers import Worker, make_workers
from jaxdocmt.errors import UserError, require
from jaxdocmt.metrics.distractors import outlasting
from jaxdocmt.metrics.mbr import agreement
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.models.transformer import Params, Transformer
from jaxdocmt.runtime.kernels import fastest_dtype
from jaxdocmt.systems.settings import DirectSettings
from jaxdocmt.vocabulary.subwords import Vocabulary

SHORTEST_OPENING_ROW = 64  # Openings of one source differ only at their ends, so they pack into few tokens.

Sentences = Sequence[Sequence[int]]


class Request(NamedTuple):
    """Write `wanted` sentences of a window, after those that are known."""

    sources: Sentences
    known: Sentences
    wanted: int


class Weights:
    """An ensemble's weights. They are cast and placed on the devices when they are first used."""

    def __init__(self, model: ModelSettings, members: Sequence[Params], dtype: str | None) -> None:
        self._model, self._members, self._dtype = model, members, dtype

    @functools.cached_property
    def member(self) -> TransformerDecoder:
        return TransformerDecoder(Transformer(self._model, self._dtype or fastest_dtype()))

    @functools.cached_property
    def workers(self) -> list[Worker]:
        return make_workers([self.member.cast(params) for params in self._members])


class Engine:
    def __init__(self, settings: DirectSettings, weights: Weights, vocabularies: tuple[Vocabulary, Vocabulary]) -> None:
        self._source_vocabulary, self._vocabulary = vocabularies
        member = weights.member
        self._settings, self._source, self._target = settings, settings.source_frame, settings.target_frame
        weight, ensemble = settings.search.source_contrast, Ensemble(member)
        self._member, self._decoder = member, Contrasted(ensemble, self._source.eos, weight) if weight else ensemble
        self._workers = weights.workers
        self._draws = itertools.count() if settings.search.fresh_samples else itertools.repeat(0)
        ids_V = np.arange(settings.model.target_vocabulary)
        words_V = np.isin(ids_V, self._vocabulary.writable)
        self._alphabet = TokenMasks(
            words_V=words_V,
            visible_V=words_V & np.isin(ids_V, self._vocabulary.visible),
            start=settings.model.start_id,
            separator=self._target.terminator(last=False),
        )

    def limit(self, source: Sequence[int]) -> int:
        """The most subwords in a sentence's translation. It stops a model that repeats itself."""
        return math.ceil(2 * max(1, self._settings.length_ratio) * len(source)) + 10

    def search(self, requests: Sequence[Request], keep: int = 1) -> list[list[list[list[int]]]]:
        """For each request, its hypotheses, best first. Each is a list of sentences."""
        settings = self._settings.search
        if settings.mbr_samples:
            method = Method(search.epsilon_step, max(keep, settings.mbr_samples), settings.temperature or 1)
        elif settings.temperature:
            method = Method(search.sample_step, keep, settings.temperature)
        else:
            method = Method(search.beam_step, max(keep, settings.beam_size), settings.length_penalty)
        found = run_searches(self._decoder, self._workers, self._alphabet, list(map(self._task, requests)), method)
        lists = [[self._target.split(hypothesis.tokens) for hypothesis in hypotheses] for hypotheses in found]
        return [*map(self._by_agreement, lists)] if settings.mbr_samples else lists

    def score(self, windows: Sequence[tuple[Sentences, Sentences]]) -> list[list[float]]:
        """The log-probability of each target sentence, with the token that closes it.

        The targets may stop short of the sources.
        """
        pairs = [
            (tuple(self._source.join(sources)), tuple(self._target.join(targets, ends=len(targets) == len(sources))))
            for sources, targets in windows
        ]
        for pair in pairs:
            self._check_length(*pair)
        opening, gap = len(self._target.opening), len(self._target.after(last=False))
        return [
            np.add.reduceat(
                scores, np.cumsum([opening, *(len(ids) + gap for ids in targets[:-1])]), dtype=float
            ).tolist()
            for (_, targets), scores in zip(windows, score_pairs(self._decoder, self._workers, pairs), strict=True)
        ]

    def score_openings(self, pairs: Sequence[tuple[Sequence[int], Sequence[int]]]) -> list[float]:
        """The log-probability that the translation of each source sentence begins with the given subwords."""
        framed = [(tuple(self._source.join([source])), (*self._target.opening, *target)) for source, target in pairs]
        return [float(x.sum()) for x in score_pairs(self._decoder, self._workers, framed, SHORTEST_OPENING_ROW)]

    def choose(self, documents: Sequence[Sequence[Choice]], beam_size: int, keep: int) -> list[list[Path]]:
        """For a language model: the best paths through each document's candidates."""
        lengths = (sum(max(map(len, choice.tokens)) for choice in document) for document in documents)
        self._check_positions(max(lengths, default=0))
        workers = [worker._replace(params=worker.params[0]) for worker in self._workers]
        return search_documents(self._member, workers, documents, beam_size, keep)

    def _by_agreement(self, samples: list[list[list[int]]]) -> list[list[list[int]]]:
        texts = [" ".join(map(self._vocabulary.decode, sentences)) for sentences in samples]
        return [samples[index] for index in np.argsort(-agreement(texts).round(9), kind="stable")]

    def _with_unrelated(self, sources: Sentences) -> list[int]:
        """The source, and one of as many sentences to contrast it with, which is cut to the size of a window."""
        room = self._settings.context.max_tokens / sum(len(ids) + 1 for ids in sources)
        others = [outlasting(ids, self._source_vocabulary.encode)[: int(room * (len(ids) + 1))] for ids in sources]
        return self._source.join(sources) + self._source.join(others)

    def _check_length(self, source: Sequence[int], target: Sequence[int]) -> None:
        length, most = max(len(source), len(target)), max(MAX_SCORED_TOKENS, 2 * self._settings.context.max_tokens)
        self._check_positions(length)
        if length > most:
            opening = self._source_vocabulary.decode(source[len(self._source.opening) : -1][:40])[:40]
            raise UserError(
                f"The pair that begins {opening!r} has {length:,} subwords on one side, and the limit for scoring is "
                f"{most:,}. Put its sentences on separate lines."
            )

    def _check_positions(self, length: int) -> None:
        model = self._settings.model
        require(
            model.positions != "learned" or length <= model.position_rows,
            f"A text to score has {length:,} subwords, and this model reads at most {model.position_rows:,}. "
            "Put its sentences on separate lines.",
        )

    def _task(self, request: Request) -> Task:
        first = len(request.known)
        wanted = request.sources[first : first + request.wanted]
        source = self._source.join(request.sources)
        focus = first if self._settings.model.focused else None
        return Task(
            source=self._with_unrelated(request.sources) if self._settings.search.source_contrast else source,
            prefix=() if focus else self._target.join(request.known, ends=False),
            focus=focus,
            limits=[self.limit(sentence) for sentence in wanted],
            terminator=self._target.terminator(last=first + request.wanted == len(request.sources)),
            likely_length=math.ceil(self._settings.length_ratio * sum(len(ids) + 1 for ids in wanted)),
            # From the text, not its place in the file, so that a sample does not depend on its neighbours.
            seed=zlib.crc32(repr((self._settings.search.seed, source, first, next(self._draws))).encode()),
        )
