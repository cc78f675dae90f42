"""Puts windows of sentences to an engine, with the model's control tokens and the system's search settings."""

import dataclasses
import math
import weakref
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxdocmt.decoding import search
from jaxdocmt.decoding.constraints import TokenMasks
from jaxdocmt.decoding.document_beam import Choice, Path
from jaxdocmt.decoding.repetition import free_repeats
from jaxdocmt.decoding.scoring import MAX_SCORED_TOKENS
from jaxdocmt.decoding.spelling import MOST_BANNED, Spelling
from jaxdocmt.engine.coroutines import ask
from jaxdocmt.engine.engine import Engine
from jaxdocmt.engine.requests import AttentionRequest, Method, PathRequest, ScoreRequest, SearchRequest
from jaxdocmt.errors import UserError, require
from jaxdocmt.metrics.by_segment import utility_named
from jaxdocmt.metrics.distractors import outlasting
from jaxdocmt.metrics.mbr import agreement
from jaxdocmt.models.inference import TransformerDecoder
from jaxdocmt.models.pretrained.checkpoint import SAFE_WEIGHTS
from jaxdocmt.models.weights import Params
from jaxdocmt.runtime import disk_cache, native
from jaxdocmt.runtime.kernels import fastest_dtype
from jaxdocmt.runtime.sharding import count_weights
from jaxdocmt.systems.alignment_heads import Framed, alignment_heads
from jaxdocmt.systems.settings import DirectSettings
from jaxdocmt.text.alignment import Alignment, word_alignment
from jaxdocmt.text.guidance import Formality
from jaxdocmt.vocabulary.subwords import Vocabulary

SHORTEST_OPENING_ROW = 64  # Openings of one source differ only at their ends, so they pack into few tokens.
SHORTEST_ENDING = 10  # The tokens that may follow a forced beginning, however long that is.
MOST_IN_FLOAT32 = 10**9  # A model with more weights scores in int8 too on a CPU, unless told otherwise.

Sentences = Sequence[Sequence[int]]

_spellings = weakref.WeakKeyDictionary[Vocabulary, Spelling]()


class Wishes(NamedTuple):
    """What a model that reads instructions is told of a sentence."""

    terms: Sequence[tuple[str, str]]
    formality: Formality | None


class Prompt(NamedTuple):
    """Asks for `wanted` sentences of a window, after those that are known."""

    sources: Sentences
    known: Sentences = ()
    wanted: int = 1
    draw: int = 0  # With `fresh_samples`, prompts that differ only in this get different samples.
    banned: Sequence[str] = ()  # Whole words, in their case: "Sie" bans neither "sie" nor "Sieg".
    begun: Sequence[int] = ()  # The tokens that the first wanted sentence must begin with.
    wishes: Sequence[Wishes] = ()  # For each source.


def make_engine(
    settings: DirectSettings,
    members: Sequence[Params],
    target: Vocabulary,
    stamp: disk_cache.Stamp | None,
    dtype: str | None,
) -> Engine:
    if not dtype and native.has_fast_products():  # Our kernel multiplies float32 faster than XLA does bfloat16.
        dtype = "float32" if count_weights(members[0]) <= MOST_IN_FLOAT32 else "int8"
    member = TransformerDecoder(settings.model, dtype or fastest_dtype())
    is_kept = dtype == "int8"  # Other weights take little time to prepare, and much room.

    def prepare() -> tuple[Sequence[Params], TokenMasks]:
        if stamp and stamp.was_written_to(SAFE_WEIGHTS):  # They are mapped from there.
            raise UserError(f"The weights in {stamp.folder} have changed since they were loaded. Load them again.")
        return [*map(member.cast, members)] if stamp and is_kept else members, _vocabulary_masks(settings, target)

    if stamp and is_kept:
        weights, masks = disk_cache.kept("weights", (stamp.folder, native.name()), prepare, stamp)
    else:
        weights, masks = prepare()
    stops = settings.prompting and np.array([*settings.prompting.stops, *masks.stops], np.int32)
    masks = masks._replace(
        start=settings.model.start_id, separator=settings.target_frame.terminator(False), stops=stops
    )
    return Engine(member, weights, masks, settings.source_frame.eos)


def _vocabulary_masks(settings: DirectSettings, target: Vocabulary) -> TokenMasks:
    """Returns what depends on the vocabulary alone. Its `stops` are the tokens that begin a new line."""
    ids_V = np.arange(settings.model.target_vocabulary)
    words_V = np.isin(ids_V, target.writable)
    breaks = [index for index, text in target.texts.items() if text.lstrip(" ").startswith(("\n", "\r"))]
    return TokenMasks(words_V, words_V & np.isin(ids_V, target.visible), None, None, stops=breaks)


@dataclasses.dataclass(frozen=True)
class WindowModel:
    settings: DirectSettings
    source_vocabulary: Vocabulary
    target_vocabulary: Vocabulary
    engine: Engine

    def limit(self, source: Sequence[int]) -> int:
        """Returns the most subwords in a sentence's translation. It stops a model that repeats itself."""
        return math.ceil(2 * max(1, self.settings.length_ratio) * len(source)) + 10

    async def search(self, prompt: Prompt, keep: int = 1) -> list[list[list[int]]]:
        """Returns hypotheses, best first, and at least `keep` if there are so many. Each is a list of sentences."""
        if not (found := await self._found(prompt, keep)):  # Each reached its length limit with a banned word.
            return await self.search(prompt._replace(banned=()), keep)
        if not self.settings.search.mbr_samples:
            return found
        texts = [" ".join(map(self.target_vocabulary.decode, sentences)) for sentences in found]
        wanted = prompt.sources[len(prompt.known) : len(prompt.known) + prompt.wanted]
        source, metric = (
            " ".join(map(self.source_vocabulary.decode, wanted)),
            utility_named(self.settings.search.mbr_metric),
        )
        return [found[index] for index in np.argsort(-agreement(texts, source, metric).round(9), kind="stable")]

    async def _found(self, prompt: Prompt, keep: int) -> list[list[list[int]]]:
        hypotheses = await ask(self.engine, self._request(prompt, keep))
        return [self.settings.target_frame.split([*prompt.begun, *x.tokens]) for x in hypotheses]

    async def score(self, windows: Sequence[tuple[Sentences, Sentences]]) -> list[list[float]]:
        """Returns the log-probability of each target sentence, with its terminator. The targets may stop short."""
        source, target = self.settings.source_frame, self.settings.target_frame
        pairs = [(tuple(source.join(x)), tuple(target.join(y, ends=len(y) == len(x)))) for x, y in windows]
        for pair in pairs:
            self._check_length(*pair)
        opening, gap = len(target.opening), len(target.after(last=False))
        starts = (np.cumsum([opening, *(len(ids) + gap for ids in targets[:-1])]) for _, targets in windows)
        scores = await ask(self.engine, ScoreRequest(pairs))
        return [np.add.reduceat(own, at, dtype=float).tolist() for own, at in zip(scores, starts, strict=True)]

    async def score_openings(self, source: Sequence[int], openings: Sentences) -> list[float]:
        """Returns the log-probability that a sentence's translation begins with each of the openings."""
        framed = tuple(self.settings.source_frame.join([source]))
        pairs = [(framed, (*self.settings.target_frame.opening, *opening)) for opening in openings]
        return [float(x.sum()) for x in await ask(self.engine, ScoreRequest(pairs, SHORTEST_OPENING_ROW))]

    async def align(self, source: Sequence[int], target: Sequence[int]) -> np.ndarray:
        """Returns [target, source]: how much each subword of a translation attends to each of its sentence."""
        framed, vocabularies = self.framed(source, target), (self.source_vocabulary, self.target_vocabulary)
        self._check_length(*framed.pair)
        heads = alignment_heads(self.engine, self.settings.model, self.framed, *vocabularies)
        (attention_2TS,) = await ask(self.engine, AttentionRequest([framed.pair], heads))
        predicting_2TS, reading_2TS = framed.at_both_steps(attention_2TS)
        return np.asarray(predicting_2TS[0] + reading_2TS[1])

    def framed(self, source: Sequence[int], target: Sequence[int]) -> Framed:
        of_source, of_target = self.settings.source_frame, self.settings.target_frame
        pair = tuple(of_source.join([source])), tuple(of_target.join([target]))
        return Framed(pair, slice(len(of_target.opening), None), slice(len(of_source.opening), -1))

    async def align_words(
        self, source: str, target: str, source_ids: Sequence[int] = (), target_ids: Sequence[int] = ()
    ) -> Alignment:
        """Aligns the words of a sentence and its translation. Give the ids if the model reads another spelling."""
        source_ids = source_ids or self.source_vocabulary.encode(source)
        target_ids = target_ids or self.target_vocabulary.encode(target)
        pieces = self.source_vocabulary.pieces(source_ids), self.target_vocabulary.pieces(target_ids)
        return word_alignment(source, target, *pieces, await self.align(source_ids, target_ids))

    async def choose(self, document: Sequence[Choice], beam_size: int, keep: int) -> list[Path]:
        """Returns a language model's best paths through the candidates of a document's sentences."""
        self._check_positions(sum(max(map(len, choice.tokens)) for choice in document))
        return list(await ask(self.engine, PathRequest(document, beam_size, keep)))

    def _request(self, prompt: Prompt, keep: int) -> SearchRequest:
        settings, first = self.settings, len(prompt.known)
        wanted, source = prompt.sources[first : first + prompt.wanted], settings.source_frame.join(prompt.sources)
        focus, draw = first if settings.model.focused else None, prompt.draw if settings.search.fresh_samples else 0
        banned = [word for word in dict.fromkeys(prompt.banned) if word.isalnum()][:MOST_BANNED]
        limits = [self.limit(sentence) for sentence in wanted]
        return SearchRequest(
            source=source + self._distractor(prompt.sources) if settings.search.source_contrast else source,
            method=self._method(keep, bool(banned)),
            prefix=[*(() if focus else settings.target_frame.join(prompt.known, ends=False)), *prompt.begun],
            banned=[self.target_vocabulary.encode(f"a {word}") for word in banned],  # A truecaser spares a second word.
            begun=bool(prompt.begun),
            focus=focus,
            sentences=settings.context.max_sentences,
            limits=[max(SHORTEST_ENDING, limits[0] - len(prompt.begun)), *limits[1:]],
            terminator=settings.target_frame.terminator(last=first + prompt.wanted == len(prompt.sources)),
            free_repeats=[*map(free_repeats, wanted)] if settings.search.repetition_penalty else (),
            likely_length=math.ceil(settings.length_ratio * sum(len(ids) + 1 for ids in wanted)),
            # From the text, not its place in the file, so that a sample does not depend on its neighbours.
            seed=zlib.crc32(repr((settings.search.seed, source, first, draw)).encode()),
        )

    def _method(self, keep: int, bans: bool) -> Method:
        own = self.settings.search
        how: Any = (search.beam_step, max(keep, own.beam_size), own.length_penalty)
        if bans:  # A lone hypothesis, or a sample, would have no way back from a banned word.
            how = (search.beam_step, max(keep, own.beam_size, 2), own.length_penalty)
        elif own.mbr_samples:
            how = (search.epsilon_step, max(keep, own.mbr_samples), own.temperature or 1)
        elif own.temperature:
            how = (search.sample_step, keep, own.temperature)
        spelling = self._spelling() if bans else None
        cost = own.repetition_penalty if how[0] is search.beam_step and how[1] > 1 else 0.0
        return Method(*how)._replace(source_contrast=own.source_contrast, spelling=spelling, repeat_cost=cost)

    def _spelling(self) -> Spelling:
        """It is made when a word is first banned, since it takes a pass over the vocabulary."""
        vocabulary = self.target_vocabulary
        if vocabulary not in _spellings:
            first = vocabulary.encode("a")  # Decoded alone, a token loses its space.
            skipped = len(vocabulary.decode(first))
            texts = {x: vocabulary.decode([*first, x])[skipped:] for x in vocabulary.writable}
            size = self.settings.model.target_vocabulary
            _spellings[vocabulary] = Spelling.of([texts.get(x, "") for x in range(size)])
        return _spellings[vocabulary]

    def _distractor(self, sources: Sentences) -> list[int]:
        """Returns as many unrelated sentences to contrast the source with, cut to the size of a window."""
        room = self.settings.context.max_tokens / sum(len(ids) + 1 for ids in sources)
        others = [outlasting(ids, self.source_vocabulary.encode)[: int(room * (len(ids) + 1))] for ids in sources]
        return self.settings.source_frame.join(others)

    def _check_length(self, source: Sequence[int], target: Sequence[int]) -> None:
        length, most = max(len(source), len(target)), max(MAX_SCORED_TOKENS, 2 * self.settings.context.max_tokens)
        self._check_positions(length)
        if length > most:
            start = len(self.settings.source_frame.opening)
            opening = self.source_vocabulary.decode((source or target)[start:-1][:40])[:40]
            raise UserError(
                f"The pair that begins {opening!r} has {length:,} subwords on one side, and the limit for scoring is "
                f"{most:,}. Put its sentences on separate lines."
            )

    def _check_positions(self, length: int) -> None:
        model = self.settings.model
        require(
            model.positions != "learned" or length <= model.position_rows,
            f"A text to score has {length:,} subwords, and this model reads at most {model.position_rows:,}. "
            "Put its sentences on separate lines.",
        )
