"""Reranks a direct model's n-best lists with a channel model, p(source | target), and a language model.

A language model of lone sentences makes each line a choice of its own. One of documents makes it a beam over sentences.

Shapes: N candidates; 4 terms, in the order of `RerankSettings.weights`.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from jaxdocmt.decoding.document_beam import Choice
from jaxdocmt.errors import require
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.flow import Line, Sentence, Span, flow
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.settings import Formula, RerankSettings, require_context
from jaxdocmt.systems.system import Blocks, Documents, System
from jaxdocmt.systems.troubles import report_troubles
from jaxdocmt.text.documents import Candidate
from jaxdocmt.text.styles import Style

LM = 2  # Its place among the terms.
UNSEEN_PENALTY = -100  # In the place of the language model's score.


class Candidates(NamedTuple):
    """One sentence's translations, with all that does not depend on the translations before it."""

    texts: Sequence[str]
    terms_N4: np.ndarray  # The language model's column holds what its score is to be multiplied by.
    list_scores: Sequence[float] = ()  # From another toolkit's n-best list. They are added to the weighted sums.

    def with_lm(self, scores_N: np.ndarray) -> np.ndarray:
        return np.where(np.arange(4) == LM, self.terms_N4 * np.reshape(scores_N, (-1, 1)), self.terms_N4)


class Reading(NamedTuple):
    """One way through a window's candidates."""

    picks: Sequence[int]
    terms: list[np.ndarray]  # [N, 4] for each sentence, after the picks before it.


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NoisyChannel(System):
    """Its score of a target is the weighted sum that it ranks by."""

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
    def reach(self) -> int:
        return max(self.direct.reach, self.lm.reach)

    @property
    def context_sentences(self) -> int:
        return self.settings.context_sentences

    @property
    def most_context(self) -> int:
        return self.lm.reach - 1

    def with_search(self, **changes: Any) -> Self:
        """The direct model's beam is as wide as its lists are long."""
        context = changes.pop("context_sentences", self.settings.context_sentences)
        nbest = changes.pop("beam_size", self.settings.nbest)
        if not self.direct.settings.context.stepwise:  # A sliding window keeps its own.
            changes["context_sentences"] = min(context, self.direct.reach - 1)
        direct = self.direct.with_search(**changes, beam_size=nbest)
        return dataclasses.replace(self.with_settings(nbest=nbest, context_sentences=context), direct=direct)

    def with_settings(self, **changes: Any) -> Self:
        return dataclasses.replace(self, settings=dataclasses.replace(self.settings, **changes))

    def translate_lines(self, blocks: Blocks) -> Iterator[str]:
        lines = self._reranked(blocks, lambda copies: self.direct.propose(copies, self.settings.nbest, split=True))
        return (line.translation(self.languages[1]) for line in lines)

    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Candidate]]:
        require(count >= 1, f"nbest is {count}. Give 1 or more.")
        lines = self._reranked(blocks, lambda x: self.direct.propose(x, max(count, self.settings.nbest), split=False))
        return (line.alternatives[:count] for line in lines)

    def rerank_lines(self, blocks: Blocks) -> Iterator[str]:
        return (line.choice.text for line in self._reranked(blocks, self.direct.assess))

    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        return (line.choice.log_probability for line in self._reranked(blocks, self.direct.assess))

    def score_last(self, sources: Documents, targets: Documents) -> list[float]:
        direct, lm = (model.score_last(sources, targets) for model in (self.direct, self.lm))
        lists = [(x[-1], [Candidate(y[-1], score)]) for x, y, score in zip(sources, targets, direct, strict=True)]
        terms = (each.with_lm(np.array(score))[0] for each, score in zip(self.gather(lists), lm, strict=True))
        return [float(terms_4 @ self.settings.weights) for terms_4 in terms]

    def gather(self, lists: Sequence[tuple[str, Sequence[Candidate]]]) -> list[Candidates]:
        """Scores each source, given each of its translations."""
        pairs = [([text], [source]) for source, alternatives in lists for text, _ in alternatives]
        channel, found = iter(self.channel.score_last([y for y, _ in pairs], [x for _, x in pairs])), []
        for source, alternatives in lists:
            terms_N4 = np.array([(score, next(channel), 1, self.direct.length(text)) for text, score in alternatives])
            if self.settings.formula is Formula.PER_SOURCE_TOKEN:
                terms_N4[:, 0] /= terms_N4[:, 3]
                terms_N4[:, 1:3] /= len(self.direct.source_vocabulary.encode(source)) + 1
            elif self.settings.formula is Formula.MEANS:
                terms_N4[:, 0] /= terms_N4[:, 3]
                terms_N4[:, 1] /= self.channel.length(source)
                terms_N4[:, 2:] = [self._lm_or_penalty(text) for text, _ in alternatives]
            found.append(Candidates([text for text, _ in alternatives], terms_N4))
        return found

    def read(self, windows: Sequence[Sequence[Candidates]], weights: Sequence[float], keep: int) -> list[list[Reading]]:
        """Each window's best readings under these weights."""
        frame, encode = self.lm.settings.target_frame, self.lm.target_vocabulary.encode

        def choice(each: Candidates) -> Choice:
            tokens = [(*encode(text), frame.eos) for text in each.texts]
            without_lm_N = each.with_lm(np.zeros(1)) @ weights + np.asarray(each.list_scores or 0.0)
            return Choice(tokens, without_lm_N, weights[LM] * each.terms_N4[:, LM])

        found = self.lm.engine.choose([[*map(choice, window)] for window in windows], self.settings.beam_size, keep)
        return [
            [Reading(path.picks, [*map(Candidates.with_lm, window, path.lm_scores)]) for path in paths]
            for window, paths in zip(windows, found, strict=True)
        ]

    def in_windows(
        self, blocks: Blocks, propose: Callable[[Blocks], Iterator[Line]], process: Callable[[list[Span]], None]
    ) -> Iterator[Line]:
        """Cuts the direct model's sentences anew, into the language model's windows."""
        blocks, copies = itertools.tee(blocks)
        proposed = (line for line in propose(copies) if not line.row.blank)
        bounded = self.lm.settings.model.positions == "learned"  # Its window must hold whichever candidates are picked.

        def anew(sentence: Sentence) -> Sentence:
            ids = sentence.source_ids
            if bounded:
                ids = max((self.lm.target_vocabulary.encode(text) for text, _ in sentence.alternatives), key=len)
            return dataclasses.replace(sentence, source_ids=ids, done=sentence.given)

        scheme, context = self.lm.settings.context, self.settings.context_sentences
        target_ratio = 1.0 if bounded else self.direct.target_ratio
        return flow(blocks, scheme, context, lambda _: [*map(anew, next(proposed).sentences)], process, target_ratio)

    def _lm_or_penalty(self, text: str) -> tuple[float, float]:
        ids = self.lm.target_vocabulary.encode(text)
        return (1 / (len(ids) + 1), 0) if self._unseen.isdisjoint(ids) else (0, UNSEEN_PENALTY)

    @functools.cached_property
    def _unseen(self) -> frozenset[int]:
        return frozenset(self.settings.unseen)

    def _reranked(self, blocks: Blocks, propose: Callable[[Blocks], Iterator[Line]]) -> Iterator[Line]:
        return report_troubles(self.in_windows(blocks, propose, self._choose))

    def _choose(self, spans: list[Span]) -> None:
        gathered = iter(self.gather([(x.source, x.alternatives) for span in spans for x in span.new]))
        windows = [
            [Candidates([x.target or ""], np.zeros((1, 4))) for x in span.context]
            + [next(gathered)._replace(list_scores=x.list_scores) for x in span.new]
            for span in spans
        ]
        for span, window, (best,) in zip(spans, windows, self.read(windows, self.settings.weights, 1), strict=True):
            for place, sentence in enumerate(span.new, start=len(span.context)):
                scores_N = best.terms[place] @ self.settings.weights
                others = [*map(Candidate, window[place].texts, scores_N.tolist())]
                chosen = others.pop(best.picks[place])
                sentence.target, sentence.score = chosen
                sentence.alternatives = [chosen, *sorted(others, key=lambda x: -x.log_probability)]
