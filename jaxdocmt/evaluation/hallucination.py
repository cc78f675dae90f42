"""The risk that a translation is detached from its source, and all other reasons to doubt it.

A model of either direction scores one side given the other, and again given an unrelated sentence. The less the true
pairing gains, the higher the risk. As a share of the second score, that gain is on one scale for any vocabulary.
"""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxdocmt.engine.coroutines import gather, run
from jaxdocmt.errors import UserError
from jaxdocmt.evaluation.word_checks import Pair, WordChecks
from jaxdocmt.files.lines import clean
from jaxdocmt.metrics.checks import repetition, symptoms, wrong_words
from jaxdocmt.metrics.distractors import unrelated_to
from jaxdocmt.metrics.reasons import Kind, Reason
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.systems.aids import Aids, Terms
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.loading import load_system
from jaxdocmt.systems.system import Blocks, Documents, System, as_rows, shaped_like
from jaxdocmt.text.documents import in_blocks
from jaxdocmt.text.languages import LanguageNeeded, same_language
from jaxdocmt.text.quantities import Languages
from jaxdocmt.text.sentences import has_letters


class Signals(NamedTuple):
    gain: float
    repetition: float


# A logistic regression and its threshold, from `python -m benchmarks.hallucinations`.
WEIGHTS, BIAS, THRESHOLD = Signals(-10.68, 16.64), 2.29, 30.0
_UNRELATED = Reason(Kind.UNRELATED, "The translation seems to have little to do with the source.")


class Finding(NamedTuple):
    risk: float | None  # From 0 to 100. Without a model there is none.
    flags: list[str]
    reasons: list[Reason]  # One for each flag.

    def as_json(self) -> dict[str, Any]:
        return {"risk": self.risk, "flags": self.flags, "reasons": [x.sentence for x in self.reasons]}


@dataclasses.dataclass(frozen=True)
class Checker:
    """Finds hallucinations and other faults in translations, without references."""

    model: DirectSystem | None  # Without one, only the text is checked.
    backward: bool = False  # It translates from the target's language.
    word_by_word: bool = True  # It also looks for changed names, negations, units and terms, and for missing clauses.
    stated_languages: Languages = ("und", "und")  # For one without a model.

    @classmethod
    def of(cls, system: System, backward: bool = False) -> "Checker":
        """Returns a system's checker: a backward model if any, as a hallucination's writer finds it likely."""
        if isinstance(system, LanguageModel):
            raise UserError("A language model reads no source, so it cannot check. Give a model that translates.")
        if isinstance(system, DirectSystem):
            return cls(system.reversed(), True) if system.bidirectional and not backward else cls(system, backward)
        if "channel" in system.parts and not backward:
            return cls(system.parts["channel"], True)
        model = system.parts.get("direct") or system.parts.get("draft")
        return cls(model, backward) if model else cls(None, stated_languages=system.languages)

    @classmethod
    def load(
        cls, model: str, direction: Direction, dtype: str | None, forward: System | None = None, prompt: Any = None
    ) -> "Checker":
        """Opens a model, backward if it can be. `forward` is that model in the given direction, if already open."""
        load = functools.partial(load_system, model, dtype=dtype, prompt=prompt)
        if direction.source or direction.target:
            try:
                back = load(source_lang=direction.target, target_lang=direction.source)
            except UserError:
                pass  # Whatever is wrong with the model shows below, in the user's own direction.
            else:
                if not same_language(*back.languages):  # A model for a group of languages takes any code.
                    return cls.of(back, backward=True)
        try:
            return cls.of(forward or load(source_lang=direction.source, target_lang=direction.target))
        except LanguageNeeded:
            raise UserError(
                "This model needs the two texts' languages, and may know them in either direction.\n"
                "Give both, as in --source_lang=de --target_lang=en."
            ) from None

    @property
    def languages(self) -> Languages:
        """Those of the sources and of their translations."""
        source, target = self.model.languages if self.model else self.stated_languages
        return (target, source) if self.backward else (source, target)

    def without_model(self) -> "Checker":
        return Checker(None, word_by_word=self.word_by_word, stated_languages=self.languages)

    def check(self, sources: Documents, targets: Documents, *, glossary: Terms | None = None) -> list[list[Finding]]:
        """Returns a finding for each line of each document. `glossary` has terms that the translations are to use."""
        guidance = Aids(glossary=glossary).guidance(self.languages)
        rows = (row._replace(guidance=guidance) for row in as_rows(sources, targets))
        return shaped_like(sources, self.check_lines(in_blocks(rows)))

    def check_lines(self, blocks: Blocks) -> Iterator[Finding]:
        """Yields a finding for each row of a source and its translation, whatever its context."""
        for block in blocks:
            pairs = [(clean(row.texts[0]), clean(row.texts[1])) for row in block]
            open_pairs = [*dict.fromkeys(pair for pair in pairs if _plain_risk(*pair) is None)] if self.model else []
            judged = dict(zip(open_pairs, run(gather(map(self._judge, open_pairs))), strict=True))
            for row, pair in zip(block, pairs, strict=True):
                risk, of_words = judged.get(pair, (_plain_risk(*pair), []))
                found = [_UNRELATED] * (risk is not None and risk >= THRESHOLD) + symptoms(*pair, self.languages)
                if self.word_by_word and all(pair):
                    found += of_words + wrong_words(*pair, self.languages, row.guidance.glossary)
                by_kind = {x.kind: x for x in found}  # The later of two says more.
                reasons = [by_kind[kind] for kind in Kind if kind in by_kind]
                yield Finding(risk, [x.kind.value for x in reasons], reasons)

    def signals(self, pairs: Sequence[Pair]) -> list[Signals]:
        return [signals for signals, _ in run(gather(map(self._weigh, pairs)))] if self.model else []

    async def _judge(self, pair: Pair) -> tuple[float, list[Reason]]:
        """Returns a pair's risk, and its wrong words. In an unrelated or a copied one, it is no use to name any."""
        signals, score = await self._weigh(pair)
        risk = risk_of(signals)
        if not (self.model and self.word_by_word) or risk >= THRESHOLD or pair[0] == pair[1]:
            return risk, []
        return risk, await WordChecks(self.model, self.backward).reasons(pair, score)

    async def _weigh(self, pair: Pair) -> tuple[Signals, float]:
        """Returns a pair's signals and its log-probability."""
        assert self.model
        given, scored = pair[self.backward], pair[not self.backward]
        true, other = await self.model.last_scores([[given], [unrelated_to(scored)]], [[scored]] * 2)
        return Signals(float(np.clip(1 - true / min(other, -1e-3), -1, 1)), repetition(*pair)), true


def risk_of(signals: Signals) -> float:
    return round(50 * (1 + math.tanh((BIAS + float(np.dot(WEIGHTS, signals))) / 2)), 4)


def _plain_risk(source: str, target: str) -> float | None:
    """Returns the risk of a pair that needs no model, such as one with an empty side, or else None."""
    if source == target and not has_letters(source):
        return 0.0
    return None if source and target else 100.0
