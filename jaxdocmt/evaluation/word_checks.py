"""Finds a changed name, a changed negation or a missing clause in a translation that is otherwise sound.

Spelling, word lists and the alignment point to a suspect. The pair is then edited as if the suspicion were right, and
the model scores it again. The suspicion stands if the edited pair fits better.
"""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxdocmt.engine.coroutines import gather
from jaxdocmt.metrics.distractors import unrelated_to
from jaxdocmt.metrics.reasons import Kind, Reason, quoted
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.text.alignment import WORD, Alignment, best_run, likenesses, texts_of
from jaxdocmt.text.negation import negations
from jaxdocmt.text.sentences import content_length

# All were chosen on the dev set in docs/hallucinations.md.
LEAST_GAIN = {Kind.NAME: 10.0, Kind.NEGATION: -1.0, Kind.OMISSION: -6.0}  # In nats.
SAME_NAME = 0.6  # The likeness from which two words are spellings of one name.
SURE_LINK = 0.4  # A first word that is linked so strongly is taken for an ordinary one.
COVERED = 0.35  # The links that a translated word gets, at least.
LEAST_GAP, LONG_WORD = 10, 8  # In letters: the untranslated ones in an omission, and the most that a word counts for.
MOST_SUSPECTS = 8  # Of each kind, in a pair.

Pair = tuple[str, str]  # A source and its translation.


class Suspect(NamedTuple):
    reason: Reason
    edited: Pair


@dataclasses.dataclass(frozen=True)
class WordChecks:
    model: DirectSystem
    backward: bool  # It translates from the target's language.

    async def reasons(self, pair: Pair, score: float) -> list[Reason]:
        """Returns the best supported reason of each kind. `score` is the model's for the pair as it is."""
        given, scored = self._as_read(pair)
        ids = self.model.source_vocabulary.encode(given), self.model.target_vocabulary.encode(scored)
        if max(map(len, ids)) > self.model.settings.context.max_tokens:  # It has not learnt to attend so far.
            return []
        alignment = await self.model.model.align_words(given, scored, *ids)
        alignment = alignment.turned() if self.backward else alignment
        languages = self._as_read(self.model.languages)
        found = (_names(alignment), _negations(pair, languages), _omissions(alignment))
        suspects = [x for own in found for x in [*own][:MOST_SUSPECTS]]
        gains = await gather(self._gain(pair, score, suspect) for suspect in suspects)
        ranked = sorted(zip(gains, suspects, strict=True), key=lambda x: x[0])
        return [*{x.reason.kind: x.reason for gain, x in ranked if gain > LEAST_GAIN[x.reason.kind]}.values()]

    async def _gain(self, pair: Pair, score: float, suspect: Suspect) -> float:
        given, scored = self._as_read(suspect.edited)
        pairs = [(given, scored)]
        if self.backward and suspect.reason.kind is Kind.OMISSION:  # A shorter text is likelier after any other.
            pairs += [(unrelated_to(pair[0]), text) for text in (scored, pair[0])]
        edited, *unrelated = await self.model.last_scores([[x] for x, _ in pairs], [[y] for _, y in pairs])
        return edited - score - (unrelated[0] - unrelated[1] if unrelated else 0)

    def _as_read(self, pair: Pair) -> Pair:
        return (pair[1], pair[0]) if self.backward else pair


def _names(alignment: Alignment) -> Iterator[Suspect]:
    """Puts each capitalised word that only the source has in the place of one that only the translation has."""
    source, target = alignment.source, alignment.target
    own, other = texts_of(source, alignment.source_words), texts_of(target, alignment.target_words)
    shared_TS = likenesses(other, own) >= SAME_NAME
    places = [at for at, word in enumerate(other) if _is_capitalised(word) and not shared_TS[at].any()]
    for at, name in enumerate(own) if places else ():
        if not _is_capitalised(name) or shared_TS[:, at].any() or name.casefold() in target.casefold():
            continue
        place = places[int(alignment.weights_TS[places, at].argmax())]
        if at or alignment.weights_TS[place, at] < SURE_LINK:
            start, stop = alignment.target_words[place]
            sentence = f"The source has {quoted(name)} where the translation has {quoted(other[place])}."
            yield Suspect(Reason(Kind.NAME, sentence), (source, target[:start] + name + target[stop:]))


def _negations(pair: Pair, languages: Pair) -> Iterator[Suspect]:
    """Takes each negation out of the text that has more of them."""
    own, other = map(negations, pair, languages)
    for words, opposite in own if len(own) > len(other) else ():
        sentence = f"The translation seems to lack the source's negation {quoted(words)}."
        yield Suspect(Reason(Kind.NEGATION, sentence), (opposite, pair[1]))
    for words, opposite in other if len(other) > len(own) else ():
        sentence = f"The translation has the negation {quoted(words)}, which the source seems to lack."
        yield Suspect(Reason(Kind.NEGATION, sentence), (pair[0], opposite))


def _omissions(alignment: Alignment) -> Iterator[Suspect]:
    """Takes out the run of source words that the translation attends to least."""
    source, words = alignment.source, alignment.source_words
    texts = texts_of(source, words)
    words_S = np.array([bool(WORD.match(x)) for x in texts])
    letters_S = np.minimum([content_length(x) - content_length("") for x in texts], LONG_WORD)  # Short ones often go.
    lacking_S = (1 - np.minimum(1, alignment.links_TS.sum(axis=0)) / COVERED) * letters_S * words_S
    if (run := best_run(lacking_S, words_S, words_S)) and lacking_S[slice(*run)].sum() > LEAST_GAP:
        start, stop = words[run[0]][0], words[run[1] - 1][1]
        sentence = f"The translation seems to leave out {quoted(source[start:stop])}."
        yield Suspect(Reason(Kind.OMISSION, sentence), (source[:start] + source[stop:], alignment.target))


def _is_capitalised(word: str) -> bool:
    return len(word) > 1 and word[0].isupper()
