"""Reranks a direct model's n-best lists with a channel model, p(source | target), and a language model.

A language model of lone sentences makes each line a choice of its own. One of documents makes it a beam over sentences.

Shapes: N candidates; F terms, in the order of `RerankSettings.weights`.
"""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from jaxdocmt.decoding.document_beam import Choice
from jaxdocmt.engine.coroutines import run
from jaxdocmt.errors import UserError, require
from jaxdocmt.extensions import Extension
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.driver import Order, Process, Windowing, drive
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.revising import Reviser, Revisers
from jaxdocmt.systems.sentence import Line, Sentence, Translation, Window
from jaxdocmt.systems.settings import Formula, RerankSettings, require_context
from jaxdocmt.systems.system import Blocks, Documents, System
from jaxdocmt.systems.warnings import targets_of
from jaxdocmt.text.documents import Candidate, Row
from jaxdocmt.text.styles import Style

LM = 2  # The language model's place among the terms.
UNSEEN_PENALTY = -100  # In the place of the language model's score.


class Candidates(NamedTuple):
    """One sentence's translations, with all that does not depend on the translations before it."""

    texts: Sequence[str]
    terms_NF: np.ndarray  # The language model's column holds what its score is to be multiplied by.
    list_scores: Sequence[float] = ()  # From another toolkit's n-best list. They are added to the weighted sums.

    def with_lm(self, scores_N: np.ndarray) -> np.ndarray:
        return np.where(
            np.arange(self.terms_NF.shape[1]) == LM, self.terms_NF * np.reshape(scores_N, (-1, 1)), self.terms_NF
        )


class DocumentHypothesis(NamedTuple):
    """A choice of one candidate for each sentence of a window."""

    picks: Sequence[int]
    terms: list[np.ndarray]  # [N, F] for each sentence, after the picks before it.


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NoisyChannel(System):
    """Three models and the weights of their scores. It scores a target by the weighted sum that it ranks by."""

    kind = "noisy_channel"

    settings: RerankSettings
    direct: DirectSystem
    channel: DirectSystem
    lm: LanguageModel

    def __post_init__(self) -> None:
        require_context(self.settings.context_sentences, self.lm.settings.context)

    @property
    def languages(self) -> tuple[str, str]:
        return self.direct.languages

    @property
    def style(self) -> Style:
        return self.direct.style

    @property
    def max_sentences(self) -> int:
        return max(self.direct.max_sentences, self.lm.max_sentences)

    @property
    def context_sentences(self) -> int:
        return self.settings.context_sentences

    @property
    def most_context(self) -> int:
        return self.lm.max_sentences - 1

    def with_search(self, **changes: Any) -> Self:
        """The direct model's beam is as wide as its lists are long."""
        context = changes.pop("context_sentences", self.settings.context_sentences)
        nbest = changes.pop("beam_size", self.settings.nbest)
        if not self.direct.settings.context.stepwise:  # A sliding window keeps its own.
            changes["context_sentences"] = min(context, self.direct.max_sentences - 1)
        direct = self.direct.with_search(**changes, beam_size=nbest)
        return dataclasses.replace(self.with_settings(nbest=nbest, context_sentences=context), direct=direct)

    def with_settings(self, **changes: Any) -> Self:
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **changes))

    def translate_lines(self, blocks: Blocks) -> Iterator[Translation]:
        listed = functools.partial(self.direct.nbest, count=self.settings.nbest, split=True)
        lines = self.in_windows(blocks, listed, self._choose, self._revisers)
        return (line.joined(self.languages[1]) for line in lines)

    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Candidate]]:
        require(count >= 1, f"nbest is {count}. Give 1 or more.")
        size = max(count, self.settings.nbest)
        targets = targets_of(self.in_windows(blocks, lambda x: self.direct.nbest(x, size, split=False), self._choose))
        return ([Candidate(x.text, x.score) for x in target.candidates[:count]] for target in targets)

    def rerank_lines(self, blocks: Blocks) -> Iterator[str]:
        return (x.text for x in targets_of(self.in_windows(blocks, self.direct.rescore, self._choose)))

    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        return (x.score for x in targets_of(self.in_windows(blocks, self.direct.rescore, self._choose)))

    def score_last(self, sources: Documents, targets: Documents) -> list[float]:
        direct, lm = (model.score_last(sources, targets) for model in (self.direct, self.lm))
        lists = [(x[-1], [Translation(y[-1], score=z)]) for x, y, z in zip(sources, targets, direct, strict=True)]
        terms = (each.with_lm(np.array(score))[0] for each, score in zip(run(self.terms(lists)), lm, strict=True))
        return [float(terms_F @ self.settings.weights) for terms_F in terms]

    async def terms(self, lists: Sequence[tuple[str, Sequence[Translation]]]) -> list[Candidates]:
        """Returns each source's candidates with their terms, for which it scores the source given each of them."""
        pairs = [([x.text], [source]) for source, candidates in lists for x in candidates]
        channel, found = iter(await self.channel.last_scores([y for y, _ in pairs], [x for _, x in pairs])), []
        for source, candidates in lists:
            texts = [x.text for x in candidates]
            terms_N4 = np.array([(x.score, next(channel), 1, self.direct.length(x.text)) for x in candidates])
            if self.settings.formula is Formula.PER_SOURCE_TOKEN:
                terms_N4[:, 0] /= terms_N4[:, 3]
                terms_N4[:, 1:3] /= len(self.direct.source_vocabulary.encode(source)) + 1
            elif self.settings.formula is Formula.MEANS:
                terms_N4[:, 0] /= terms_N4[:, 3]
                terms_N4[:, 1] /= self.channel.length(source)
                terms_N4[:, 2:] = [*map(self._lm_or_penalty, texts)]
            features = [_feature_values(feature, source, texts) for feature in self.settings.features]
            found.append(Candidates(texts, np.column_stack([terms_N4, *features])))
        return found

    async def read(self, window: Sequence[Candidates], weights: Sequence[float], keep: int) -> list[DocumentHypothesis]:
        """Returns a window's best hypotheses under these weights."""
        eos, encode = self.lm.settings.target_frame.eos, self.lm.target_vocabulary.encode

        def choice(each: Candidates) -> Choice:
            without_lm_N = each.with_lm(np.zeros(1)) @ weights + np.asarray(each.list_scores or 0.0)
            return Choice([(*encode(x), eos) for x in each.texts], without_lm_N, weights[LM] * each.terms_NF[:, LM])

        paths = await self.lm.model.choose([*map(choice, window)], self.settings.beam_size, keep)
        return [DocumentHypothesis(path.picks, [*map(Candidates.with_lm, window, path.lm_scores)]) for path in paths]

    def in_windows(
        self,
        blocks: Blocks,
        listed: Callable[[Blocks], Iterator[Line]],
        process: Process,
        revisers: Revisers = lambda _: (),
    ) -> Iterator[Line]:
        """Cuts the sentences that the direct model has `listed` candidates for into the language model's windows."""
        blocks, copies = itertools.tee(blocks)
        lines = (line for line in listed(copies) if not line.row.blank)
        bounded = self.lm.settings.model.positions == "learned"  # Its window must hold whichever candidates are picked.

        def anew(sentence: Sentence) -> Sentence:
            ids = sentence.source_ids
            if bounded:
                ids = max(
                    (self.lm.target_vocabulary.encode(x.text) for x in sentence.target.candidates or [sentence.target]),
                    key=len,
                )
            return dataclasses.replace(sentence, source_ids=ids, done=False)

        ratio = 1.0 if bounded else self.direct.windowing.target_ratio
        windowing = Windowing(self.lm.settings.context, self.settings.context_sentences, ratio)

        def sentences(_: Row) -> list[Sentence]:
            return [*map(anew, next(lines).sentences)]

        return drive(blocks, windowing, sentences, process, Order.IN_TURN, revisers, self.direct.align)

    def _revisers(self, row: Row) -> list[Reviser]:
        """The direct model rewrites a form of address, if one is asked for."""

        async def with_own_sources(lines: Sequence[Line]) -> None:  # `in_windows` may have put targets in their place.
            for sentence in (sentence for line in lines for sentence in line.sentences):
                sentence.source_ids = self.direct.source_vocabulary.encode(sentence.replacements.text)

        return [with_own_sources, *self.direct.address_keepers(row)] if row.guidance.formality else []

    def _lm_or_penalty(self, text: str) -> tuple[float, float]:
        ids = self.lm.target_vocabulary.encode(text)
        return (1 / (len(ids) + 1), 0) if self._unseen.isdisjoint(ids) else (0, UNSEEN_PENALTY)

    @functools.cached_property
    def _unseen(self) -> frozenset[int]:
        return frozenset(self.settings.unseen)

    async def _choose(self, window: Window) -> list[Translation]:
        own = await self.terms([(sentence.source, sentence.target.candidates) for sentence in window.new])
        lists = [
            Candidates([sentence.target.text], np.zeros((1, len(self.settings.weights)))) for sentence in window.context
        ]
        lists += [x._replace(list_scores=[y.score for y in z.offered]) for x, z in zip(own, window.new, strict=True)]
        (best,), chosen = await self.read(lists, self.settings.weights, 1), []
        for place, sentence in enumerate(window.new, start=len(window.context)):
            scores = (best.terms[place] @ self.settings.weights).tolist()
            others = [x._replace(score=score) for x, score in zip(sentence.target.candidates, scores, strict=True)]
            pick = others.pop(best.picks[place])
            chosen.append(pick._replace(candidates=[pick, *sorted(others, key=lambda x: -x.score)]))
        return chosen


def _feature_values(feature: Extension, source: str, texts: Sequence[str]) -> np.ndarray:
    values = feature.resolve()(source, list(texts))
    with contextlib.suppress(TypeError, ValueError):
        if (values_N := np.array(values, float)).shape == (len(texts),) and np.isfinite(values_N).all():
            return values_N
    raise UserError(
        f"The feature {feature.name} gave {values!r:.80} for the {len(texts)} candidates of {source!r:.80}.\n"
        "Make it return a list with one finite number for each."
    )
