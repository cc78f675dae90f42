"""NoisyChannelDoc on given n-best lists. Its three models are `small`, with random weights."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.entrant import Job, enter, timed
from jaxdocmt.runtime.process import prepare_process

prepare_process()  # Before JAX is imported.

import jax
import numpy as np

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.templates import OWN_TEMPLATE, Template
from jaxdocmt.models.settings import SIZES, ModelSettings
from jaxdocmt.models.transformer import initial_params
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.noisy_channel import Candidates, DocumentHypothesis, NoisyChannel
from jaxdocmt.systems.settings import DirectSettings, RerankSettings, SearchSettings
from jaxdocmt.text.documents import Candidate, Row, in_blocks
from jaxdocmt.vocabulary.storage import read_vocabulary
from jaxdocmt.vocabulary.subwords import EOS, SEPARATOR


class Rereading(NoisyChannel):
    """The same beam, batched, but each candidate is read with its whole prefix."""

    async def read(self, window: Sequence[Candidates], weights: Sequence[float], keep: int) -> list[DocumentHypothesis]:
        beam, encode = [DocumentHypothesis((), [])], self.lm.target_vocabulary.encode
        for each in window:
            prefixes = [[encode(x.texts[pick]) for x, pick in zip(window, own.picks, strict=False)] for own in beam]
            texts = [[*prefix, encode(text)] for prefix, text in itertools.product(prefixes, each.texts)]
            # A language model ignores its source, but texts with different ones are not merged into a tree.
            scores = await self.lm.model.score([([[number]] * len(text), text) for number, text in enumerate(texts)])
            lm_KN = np.reshape([score[-1] for score in scores], (len(beam), -1))
            terms = [[*own.terms, each.with_lm(lm_N)] for own, lm_N in zip(beam, lm_KN, strict=True)]
            beam = [
                DocumentHypothesis((*x.picks, n), y)
                for x, y in zip(beam, terms, strict=True)
                for n in range(len(each.texts))
            ]
            beam.sort(key=lambda own: -sum(x[pick] @ np.array(weights) for pick, x in zip(*own, strict=True)))
            del beam[self.settings.beam_size :]
        return beam[:keep]


def run(job: Job) -> dict[str, Any]:
    vocabulary = read_vocabulary(Path(job["corpus"]), "source")
    sizes: dict[str, Any] = {"source_vocabulary": len(vocabulary), "target_vocabulary": len(vocabulary)}
    translator = ModelSettings(**SIZES["small"], **sizes, start_id=EOS, separator_id=SEPARATOR)

    def untrained(kind: Any, model: ModelSettings, sentences: int = 1, frame: Template = OWN_TEMPLATE) -> Any:
        settings = DirectSettings(
            source_lang="en",
            target_lang="de",
            target_frame=frame,
            model=model,
            context=ContextScheme(max_sentences=sentences),
            search=SearchSettings(),
            max_sentence_tokens=1000,
            length_ratio=1.0,
        )
        members = [jax.jit(initial_params, static_argnums=0)(model, jax.random.key(0))]
        return kind(settings=settings, source_vocabulary=vocabulary, target_vocabulary=vocabulary, members=members)

    direct, lm = untrained(DirectSystem, translator), dataclasses.replace(translator, encoder_layers=0)
    system = (Rereading if job.get("rereading") else NoisyChannel)(
        settings=RerankSettings(weights=(1, 1, 1, 17)),  # Random models lose about so much on each subword.
        direct=direct,
        channel=direct,
        lm=untrained(LanguageModel, lm, job["chunk"], Template(SEPARATOR, SEPARATOR)),
    )

    def rerank(lists: list[Any]) -> list[str]:
        rows = [Row((source,), False, [Candidate(text, 0) for text in texts]) for source, texts in lists]
        return list(system.rerank_lines(in_blocks(rows)))

    return timed(job, rerank)


if __name__ == "__main__":
    enter(run)
