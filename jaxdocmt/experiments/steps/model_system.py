"""Makes one model a system, at the end of its training or on the way."""

import dataclasses
from collections.abc import Sequence

from jaxdocmt.data.examples import Statistics
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.parts import Model
from jaxdocmt.experiments.steps.initialisation import InitialModel
from jaxdocmt.models.weights import Params
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.prompted import PromptedSystem
from jaxdocmt.systems.settings import DirectSettings, SearchSettings
from jaxdocmt.text.styles import Style


def model_system(
    run: RunContext, part: Model, start: InitialModel, seen: Statistics, members: Sequence[Params]
) -> DirectSystem:
    """Returns a system of these weights, which takes no longer input than their training examples had."""
    scheme, (source_lang, target_lang) = run.setup.scheme(part), run.setup.languages(part)
    settings = DirectSettings(
        source_lang=source_lang,
        target_lang=target_lang,
        source_frame=start.source.frame,
        target_frame=start.target.frame,
        model=start.settings,
        context=dataclasses.replace(scheme, max_sentences=seen.most_sentences),
        search=SearchSettings(context_sentences=seen.most_sentences - 1 if scheme.stepwise else 0),
        max_sentence_tokens=min(max(seen.longest_source_sentence, start.sentence_tokens), scheme.max_tokens),
        length_ratio=seen.target_tokens / seen.source_tokens,
        style=training_style(run),
        prompting=start.prompting,
    )
    return (LanguageModel if part.is_language_model else PromptedSystem if start.prompting else DirectSystem)(
        settings=settings,
        source_vocabulary=start.source.vocabulary,
        target_vocabulary=start.target.vocabulary,
        members=members,
        dtype=run.setup.runtime.dtype or None,
    )


def training_style(run: RunContext) -> Style:
    return run.data.train[0].style(0)
