"""A decoder-only model as a translator. A window is a conversation, with a request and an answer for each sentence."""

import dataclasses
import functools
import math
import zlib
from collections.abc import Sequence
from typing import Any, Self, cast

import numpy as np

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.decoding.trees import Pair
from jaxdocmt.engine.coroutines import ask
from jaxdocmt.engine.requests import PromptRequest, ScoreRequest
from jaxdocmt.errors import require
from jaxdocmt.prompts.chat import Chat, Turn
from jaxdocmt.prompts.comments import is_announcement, without_comments
from jaxdocmt.systems.alignment_heads import Framed
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.driver import Order
from jaxdocmt.systems.sentence import Sentence, Translation, Window
from jaxdocmt.systems.translator import Translator, prompt_for
from jaxdocmt.systems.window_model import Prompt, Sentences, WindowModel
from jaxdocmt.text.languages import language_name
from jaxdocmt.vocabulary.pretrained import JsonVocabulary

# A window begins with the sentences of context, and grows to so many times as many. Until then its cache is kept.
GROWTH = 4
SHORTEST_CONVERSATION = 1024  # The tokens that a pool has room for, so that nearly all conversations share one.
REQUEST_TOKENS = 32  # About what a turn takes besides its two sentences.


class PromptedModel(WindowModel):
    @property
    def chat(self) -> Chat:
        languages = self.settings.source_lang, self.settings.target_lang
        return _chat(self.settings.prompting, cast(JsonVocabulary, self.target_vocabulary), languages)

    async def score(self, windows: Sequence[tuple[Sentences, Sentences]]) -> list[list[float]]:
        places = list[list[tuple[Pair, int, int]]]()
        for sources, targets in windows:
            turns = self._turns(Prompt(sources, targets))[: len(targets)]
            closed = [self._as_target(turns[:count], closed=True) for count in range(1, len(turns) + 1)]
            whole = closed[-1][0]  # Under most templates it begins with each of the others.
            places.append([(((), whole if whole[: len(x)] == x else x), start, len(x)) for x, start in closed])
        scores = iter(await self._summed([each for window in places for each in window]))
        return [[next(scores) for _ in window] for window in places]

    async def score_openings(self, source: Sequence[int], openings: Sentences) -> list[float]:
        found = (self._as_target(self._turns(Prompt([source], [x])), closed=False) for x in openings)
        return await self._summed([(((), ids), start, len(ids)) for ids, start in found])

    def framed(self, source: Sequence[int], target: Sequence[int]) -> Framed:
        ids, _, place = self.chat.encode(self._turns(Prompt([source])))
        asked = [*ids[: place.start], *source, *ids[place.stop :]]
        pair = (), (*asked[1:], *target, self.settings.target_frame.eos)
        return Framed(pair, slice(len(asked) - 1, None), slice(place.start, place.start + len(source)))

    async def _found(self, prompt: Prompt, keep: int) -> list[list[list[int]]]:
        *earlier, last = self._turns(prompt)[: len(prompt.known) + 1]
        vocabulary, name = self.target_vocabulary, language_name(self.settings.target_lang)
        asked = self.chat.encode([*earlier, last._replace(answer=vocabulary.decode(prompt.begun))]).ids
        found = await self._answers(prompt, keep, asked)
        if prompt.begun:
            return [[[*prompt.begun, *ids]] for ids in found]
        may_comment = not (self.chat.prompting.tuned or self.chat.prompting.only_translates)
        if may_comment and found and is_announcement(last.source, vocabulary.decode(found[0])):
            found = await self._answers(prompt, keep, [*asked, *found[0], *[self.chat.vocabulary.line_feed] * 2])
        texts = [vocabulary.decode(ids).strip() for ids in found]
        plain = [without_comments(last.source, text, name) for text in texts] if may_comment else texts
        return [[ids if x == y else vocabulary.encode(y)] for ids, x, y in zip(found, texts, plain, strict=True)]

    async def _answers(self, prompt: Prompt, keep: int, asked: list[int]) -> list[list[int]]:
        sources, is_growing = prompt.sources, len(prompt.sources) > 1 and not self.settings.context.stepwise
        room = sum((1 + self.settings.length_ratio) * len(ids) + REQUEST_TOKENS for ids in sources)
        fields: dict[str, Any] = vars(self._request(prompt, keep)) | {"source": asked, "prefix": ()}
        request = PromptRequest(
            **fields,
            conversation=zlib.crc32(repr(sources).encode()),
            goes_on=is_growing and len(prompt.known) + 1 < len(sources),
            room=max(math.ceil(room), SHORTEST_CONVERSATION * (self.settings.context.max_sentences > 1)),
        )
        return [hypothesis.tokens[:-1] for hypothesis in await ask(self.engine, request)]

    def _turns(self, prompt: Prompt) -> list[Turn]:
        turns = [Turn(self.source_vocabulary.decode(ids)) for ids in prompt.sources]
        for at, ids in enumerate(prompt.known):
            turns[at] = turns[at]._replace(answer=self.target_vocabulary.decode(ids))
        for at, wishes in enumerate(prompt.wishes):
            turns[at] = turns[at]._replace(**wishes._asdict())
        return turns

    def _as_target(self, turns: Sequence[Turn], closed: bool) -> tuple[tuple[int, ...], int]:
        """Returns a conversation's tokens after the first, and where among them its last answer starts."""
        ids, answers, _ = self.chat.encode(turns)
        return (*ids[1:], *[self.settings.target_frame.eos] * closed), answers[-1].start - 1

    async def _summed(self, places: Sequence[tuple[Pair, int, int]]) -> list[float]:
        for pair, *_ in places:
            self._check_length(*pair)
        scores = await ask(self.engine, ScoreRequest([pair for pair, *_ in places]))
        return [
            float(np.sum(own[start:stop], dtype=float)) for own, (_, start, stop) in zip(scores, places, strict=True)
        ]


_chat = functools.lru_cache(maxsize=4)(Chat)


class PromptedTranslator(Translator):
    async def translate(self, window: Window) -> list[Translation]:
        """Each sentence is finished, with its terms and past the guard, before it becomes the next one's context."""

        async def answer(sentence: Sentence, known: Sequence[Translation]) -> Translation:
            if sentence.fixed:
                return sentence.fixed
            hypotheses = await self.model.search(prompt_for(window, known))
            draft = await self._choose(window, sentence, self._beam(sentence, [ids for (ids,) in hypotheses]))
            return await self.with_terms(draft, window, known)

        return await self.in_turn(window, answer)


class PromptedSystem(DirectSystem):
    kind = "prompted"
    model_class, translator_class = PromptedModel, PromptedTranslator

    @property
    def is_tuned(self) -> bool:
        return bool(self.settings.prompting and self.settings.prompting.tuned)

    @property
    def most_context(self) -> int | None:
        return super().most_context if self.is_tuned else None

    def with_search(self, **changes: Any) -> Self:
        require(not changes.get("source_contrast"), "source_contrast needs an encoder, which this model does not have.")
        return super().with_search(**changes)

    def _scheme_for(self, context_sentences: int) -> ContextScheme:
        scheme = self.settings.context
        return scheme if self.is_tuned else dataclasses.replace(scheme, max_sentences=GROWTH * context_sentences or 1)

    @property
    def _order(self) -> Order:
        return Order.IN_TURN  # A guess at a long context is seldom right.

    @property
    def _keeps_terms(self) -> bool:
        return False  # It has read its earlier translations, and its alignment is too unsure to overrule it.
