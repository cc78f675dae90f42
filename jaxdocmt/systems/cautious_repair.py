"""A repairer that changes its draft only where the sentences before give it a reason to.

A small repairer has learnt to rewrite, and most of its changes are for the worse. Those that context calls for can be
told from the rest: they gain more on the draft after the earlier sentences than they do alone.
"""

import difflib
from collections.abc import Sequence

import regex

from jaxdocmt.engine.coroutines import gather
from jaxdocmt.systems.sentence import Sentence, Translation, Window
from jaxdocmt.systems.translator import Translator

_PIECE = regex.compile(r"[\p{L}\p{M}\p{N}]+|.", regex.DOTALL)


async def repair(translator: Translator, window: Window) -> list[Translation]:
    """Returns each new sentence's draft, or the variant for which context gains `edit_cost` nats a changed word."""
    search = translator.model.settings.search

    async def choose(sentence: Sentence, known: Sequence[Translation]) -> Translation:
        draft = sentence.fixed or translator.preprocessor.as_target(sentence, sentence.source)
        if sentence.fixed or not known:
            return draft
        offers = await translator.search_list(window, known, search.beam_size, translator.guards)
        texts = dict.fromkeys(x for offer in offers for x in (offer.text, word_for_word(draft.text, offer.text)))
        options = [draft, *(translator.preprocessor.as_target(sentence, x) for x in texts if x != draft.text)]
        lone = Window([], [sentence])
        in_context, alone = await gather(
            [translator.scored(window, known, options), translator.scored(lone, (), options)]
        )

        def merit(at: int) -> float:
            return in_context[at].score - alone[at].score - search.edit_cost * changes(draft.text, options[at].text)

        return options[max((at for at, x in enumerate(in_context) if x.score >= in_context[0].score), key=merit)]

    return await translator.in_turn(window, choose)


def word_for_word(draft: str, repaired: str) -> str:
    """Returns the draft with only those changes that put one word in the place of another."""
    old, new = _PIECE.findall(draft), _PIECE.findall(repaired)
    for kind, start, stop, low, high in _edits(old, new):
        if kind == "replace" and stop - start == high - low == 1 and old[start].isalpha() and new[low].isalpha():
            old[start] = new[low]
    return "".join(old)


def changes(draft: str, repaired: str) -> int:
    """Counts the words that differ."""
    edits = _edits(draft.split(), repaired.split())
    return sum(max(stop - start, high - low) for kind, start, stop, low, high in edits if kind != "equal")


def _edits(old: Sequence[str], new: Sequence[str]) -> Sequence[tuple[str, int, int, int, int]]:
    return difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
