"""A system that is one model, or an ensemble, read through a context scheme."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.engine.coroutines import run
from jaxdocmt.engine.engine import Engine
from jaxdocmt.errors import require
from jaxdocmt.models.weights import Params
from jaxdocmt.runtime.disk_cache import Stamp
from jaxdocmt.systems import cautious_repair
from jaxdocmt.systems.address import AddressKeeper
from jaxdocmt.systems.driver import Order, Windowing, drive
from jaxdocmt.systems.preprocessing import Preprocessor
from jaxdocmt.systems.pronouns import PronounChooser
from jaxdocmt.systems.recurring_terms import TermKeeper
from jaxdocmt.systems.revising import Reviser
from jaxdocmt.systems.sentence import Line, Sentence, Translation
from jaxdocmt.systems.settings import MAX_BEAM_SIZE, DirectSettings
from jaxdocmt.systems.system import Blocks, Documents, System
from jaxdocmt.systems.translator import Translator
from jaxdocmt.systems.warnings import targets_of
from jaxdocmt.systems.window_model import WindowModel, make_engine
from jaxdocmt.text.documents import Candidate, Row
from jaxdocmt.text.styles import Style
from jaxdocmt.text.variants.tables import Variants, variants_of
from jaxdocmt.vocabulary.subwords import Vocabulary

LENGTH_MARGIN = 1.15  # Half of all translations are longer than the mean ratio says.

_loading = threading.Lock()  # Threads that begin at once must get the same engine.


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DirectSystem(System):
    kind = "direct"
    model_class: ClassVar[type[WindowModel]] = WindowModel
    translator_class: ClassVar[type[Translator]] = Translator

    settings: DirectSettings
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    members: Sequence[Params]
    dtype: str | None = None  # By default, the device decides.
    searches_in_int8: bool = False  # Then `dtype` is only for scores and n-best lists.
    stamp: Stamp | None = None  # Of a pretrained model's files, by which its int8 weights are kept.

    def __post_init__(self) -> None:
        load = functools.partial(make_engine, self.settings, self.members, self.target_vocabulary, self.stamp)
        vars(self)["_load_engine"] = functools.cache(load)

    @property
    def engine(self) -> Engine:
        return self._engine(self.dtype)

    @property
    def model(self) -> WindowModel:
        return self._model_in(self.dtype)

    @property
    def languages(self) -> tuple[str, str]:
        return self.settings.source_lang, self.settings.target_lang

    @property
    def style(self) -> Style:
        return self.settings.style

    @property
    def max_sentences(self) -> int:
        return self.settings.context.max_sentences

    @property
    def context_sentences(self) -> int:
        return self.settings.search.context_sentences

    @property
    def most_context(self) -> int | None:
        return None if self.settings.joins_by_spaces else super().most_context

    @property
    def windowing(self) -> Windowing:
        return Windowing(self.settings.context, self.context_sentences, LENGTH_MARGIN * self.settings.length_ratio)

    @property
    def bidirectional(self) -> bool:
        return self.settings.source_frame.turns

    @property
    def revises(self) -> bool:
        return self.settings.search.revise and not self.settings.search.temperature  # A sample stays a sample.

    def with_context(self, sentences: int) -> Self:
        return self if self._chooses_pronouns else super().with_context(sentences)

    def with_search(self, **changes: Any) -> Self:
        search = dataclasses.replace(self.settings.search, **changes)
        scheme = self._scheme_for(search.context_sentences)
        system = dataclasses.replace(self, settings=dataclasses.replace(self.settings, search=search, context=scheme))
        vars(system)["_load_engine"] = vars(self)["_load_engine"]
        return system

    def sharing_weights(self, other: System) -> Self:
        """Returns this system on the engine of another, if that is the same published model in other languages."""
        if not (
            isinstance(other, DirectSystem)
            and self.stamp
            and self.stamp == other.stamp
            and self.settings.model == other.settings.model
        ):
            return self
        system = dataclasses.replace(
            self,
            members=other.members,
            source_vocabulary=other.source_vocabulary,
            target_vocabulary=other.target_vocabulary,
        )
        vars(system)["_load_engine"] = vars(other)["_load_engine"]
        return system

    def _scheme_for(self, context_sentences: int) -> ContextScheme:
        if not self.settings.joins_by_spaces:
            return self.settings.context
        return dataclasses.replace(self.settings.context, max_sentences=context_sentences + 1, stepwise=True)

    def reversed(self) -> Self:
        """Returns a bidirectional system in its other direction."""
        own = self.settings
        settings = dataclasses.replace(
            own,
            source_lang=own.target_lang,
            target_lang=own.source_lang,
            source_frame=own.target_frame.turned(),
            target_frame=own.source_frame.turned(),
            max_sentence_tokens=min(round(own.max_sentence_tokens * own.length_ratio), own.context.max_tokens),
            length_ratio=1 / own.length_ratio,
        )
        return dataclasses.replace(
            self, settings=settings, source_vocabulary=self.target_vocabulary, target_vocabulary=self.source_vocabulary
        )

    def translate_lines(self, blocks: Blocks) -> Iterator[Translation]:
        translator = self._translator
        split, process = translator.preprocessor.split, translator.translate
        if self.settings.search.edit_cost:
            process = functools.partial(cautious_repair.repair, translator)
        lines = drive(blocks, self.windowing, split, process, self._order, self._revisers, self.align)
        return (line.joined(self.settings.target_lang) for line in lines)

    @property
    def _order(self) -> Order:
        search = self.settings.search
        if self.settings.model.focused:
            return Order.INDEPENDENT
        if self.settings.joins_by_spaces and not search.temperature:
            return Order.FROM_DRAFTS
        is_drawn = search.temperature or search.mbr_samples  # A guess at it would never be right.
        return Order.IN_TURN if is_drawn else Order.FROM_NOTHING

    def _revisers(self, row: Row) -> list[Reviser]:
        """Returns what goes over the drafts of the document that opens with this row, in order."""
        remembered = {} if row.guidance.folder_terms is None else row.guidance.folder_terms
        revisers: list[Reviser] = [TermKeeper(self._translator, remembered)] if self._keeps_terms else []
        revisers += self.address_keepers(row)
        if self._chooses_pronouns and self._variants[0].meanings and self._variants[1].pronouns:
            revisers.append(PronounChooser(self._translator, self._variants))
        return [*revisers, self._translator.keep_glossary] if revisers and row.guidance.glossary else revisers

    def address_keepers(self, row: Row) -> list[Reviser]:
        """Returns the reviser of a document's form of address, if it needs one."""
        asked, (source, target) = row.guidance.formality, self._variants
        # A model that reads its earlier translations has learnt when to switch, and a source with forms says so.
        reads_translations = self.context_sentences and not self.settings.model.focused
        by_default = self.revises and target.address and not (reads_translations or source.address)
        return [AddressKeeper(self._translator, self._variants, asked)] if asked or by_default else []

    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Candidate]]:
        targets = targets_of(self.nbest(blocks, count, split=False))
        return ([Candidate(x.text, x.score) for x in target.candidates] for target in targets)

    def rerank_lines(self, blocks: Blocks) -> Iterator[str]:
        return (target.text for target in targets_of(self.rescore(blocks)))

    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        score = self._scorer.score
        lines = drive(blocks, self.windowing, lambda row: [self._pair(*row.texts)], score, Order.INDEPENDENT)
        return (target.score for target in targets_of(lines))

    def score_last(self, sources: Documents, targets: Documents) -> list[float]:
        return run(self.last_scores(sources, targets))

    async def last_scores(self, sources: Documents, targets: Documents) -> list[float]:
        """Returns what `score_last` does, as a coroutine."""
        windows = []
        for source, target in zip(sources, targets, strict=True):
            sentences = [self._pair(*texts) for texts in zip(source, target, strict=True)]
            last = self.settings.context.last_window(self.windowing.lengths(sentences), [x.source for x in sentences])
            own = sentences[last.start :]
            windows.append(([x.source_ids for x in own], [x.target.ids for x in own]))
        return [scores[-1] for scores in await self.model.score(windows)]

    def nbest(self, blocks: Blocks, count: int, split: bool) -> Iterator[Line]:
        """Gives each sentence scored candidates. Lists of `split` lines are for translating, and are guarded."""
        require(1 <= count <= MAX_BEAM_SIZE, f"nbest is {count}. Give 1 to {MAX_BEAM_SIZE}.")
        translator = self._scorer
        to_sentences = translator.preprocessor.split if split else translator.preprocessor.whole
        process = functools.partial(translator.list_candidates, count=count, guarded=split and translator.guards)
        return drive(blocks, self.windowing, to_sentences, process, Order.IN_TURN)

    def rescore(self, blocks: Blocks) -> Iterator[Line]:
        """Gives each line its own candidates, scored by this model."""
        return drive(blocks, self.windowing, self._offered, self._scorer.pick_candidates, Order.IN_TURN)

    async def align(self, sentence: Sentence) -> None:
        """Gives a sentence's translation its alignment."""
        target, read = sentence.target, self.source_vocabulary.encode(sentence.replacements.text)
        alignment = await self._translator.model.align_words(sentence.source, target.text, read, target.ids)
        sentence.translation = target._replace(alignments=[alignment])

    def length(self, target: str) -> int:
        """Returns a target's length in subwords, with its terminator."""
        return len(self.target_vocabulary.encode(target)) + 1

    @functools.cached_property
    def _variants(self) -> tuple[Variants, Variants]:
        return variants_of(self.settings.source_lang), variants_of(self.settings.target_lang)

    @property
    def _keeps_terms(self) -> bool:
        return self.revises and self.settings.source_lang != self.settings.target_lang

    @property
    def _chooses_pronouns(self) -> bool:
        """Only a model that began as a pretrained one has read sentences that a space joins."""
        return self.revises and self.settings.joins_by_spaces and not self.context_sentences

    @property
    def _preprocessor(self) -> Preprocessor:
        return Preprocessor(self.settings, self.source_vocabulary, self.target_vocabulary)

    @property
    def _translator(self) -> Translator:
        model = self._model_in("int8") if self.searches_in_int8 else self.model
        return self.translator_class(model, self._preprocessor)

    @property
    def _scorer(self) -> Translator:
        """Gives the scores that the user sees, which the default keeps out of int8."""
        return self.translator_class(self.model, self._preprocessor)

    def _model_in(self, dtype: str | None) -> WindowModel:
        return self.model_class(self.settings, self.source_vocabulary, self.target_vocabulary, self._engine(dtype))

    def _engine(self, dtype: str | None) -> Engine:
        """It is made on first use, and is shared with the systems that `with_search` returns."""
        with _loading:
            load: Callable[[str | None], Engine] = vars(self)["_load_engine"]
            return load(dtype)

    def _pair(self, source: str, target: str) -> Sentence:
        return self._preprocessor.pair(source, target)

    def _offered(self, row: Row) -> list[Sentence]:
        """Returns a line with its candidates to choose among or, if it has none, with its one target."""
        candidates = row.alternatives or [Candidate(row.texts[1], 0.0)]
        sentence = self._pair(row.texts[0], candidates[0].text)
        sentence.offered = [self._preprocessor.to_score(sentence, candidate) for candidate in candidates]
        return [sentence]
