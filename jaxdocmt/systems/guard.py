"""Keeps a translation from changing the meaning of its source.

The guard takes the best hypothesis without a fault. If the beam has none, it asks for the sentence again in other
words, since a model that derails on one wording mostly copes with another.
"""

import dataclasses
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from jaxdocmt.engine.coroutines import Work, gather
from jaxdocmt.metrics.faults import Fault, Original
from jaxdocmt.text.markup.stand_ins import StandIns, find_stand_ins
from jaxdocmt.text.quantities import with_source_numbers, with_source_units
from jaxdocmt.text.sentences import content_length, has_letters, join_sentences, split_to_fit

DOUBTED_SHARE, DOUBTED_WORDS, SHORT_SOURCE = 1.4, 1.5, 40
FEWEST_WORDS_TO_SPLIT = 6
# A hypothesis that avoids one of these in the same beam is mostly wrong in another way.
_OF_THE_WHOLE_BEAM = {Fault.LOOP, Fault.INVENTION, Fault.PLACEHOLDER_ORDER}
_QUOTE = '["“”„«»]'
_QUOTED = regex.compile(rf"({_QUOTE}*\s*)(.*?)((?:\s?{_QUOTE})*)([.,!?。]?)", regex.S)
_LOOSE_START = regex.compile(r"^(?:-|, )(?=\p{L})")
_LABEL = regex.compile(r"(.{4,40}?)([.:…!]+)")
_INNER_SENTENCE_END = regex.compile(r"(?<=\p{Ll}{3}[.!?]\W?) (?=\W?\p{Lu})|(?<=[。！？])(?=.)")


class Verdict(NamedTuple):
    text: str
    faults: set[Fault]  # That could not be mended.


class _Rewording(NamedTuple):
    pieces: list[Original]
    restore: Callable[[list[str]], str]  # Makes the sentence's translation of the pieces'.


async def guard(source: Original, hypotheses: Sequence[str], search: Callable[[str], Work[list[str]]]) -> Verdict:
    """Returns the translation to use. `search` gives the hypotheses for another text."""
    if source.text[0].isalnum():  # For a lone noun, a model may write the end of a compound: -Bereich.
        hypotheses = [_LOOSE_START.sub("", hypothesis) for hypothesis in hypotheses]
    first = hypotheses[0]
    if source.is_in_target_language(first):
        return Verdict(source.text, set())
    # The beam can show that its best leaves something out, but not that it adds.
    usual = max(content_length(first), statistics.median_high(map(content_length, hypotheses)))
    faults, doubted = source.faults(first, usual), _may_be_stock(source.text, first)
    copied_label = source.is_copied_in(first) and bool(_LABEL.fullmatch(source.text))
    if not (faults or doubted or copied_label):
        return Verdict(first, faults)

    def translated(targets: Iterable[str]) -> list[str]:
        """A copy of the source keeps every number and symbol, but is no way to mend a translation."""
        return [x for x in targets if (faults and source.is_copied_in(first)) or not source.is_copied_in(x)]

    best = first
    if faults and not doubted and faults.isdisjoint(_OF_THE_WHOLE_BEAM):
        best = source.best(_with_mended(source, translated(hypotheses)), usual)
        if not source.faults(best, usual):
            return Verdict(best, set())
    rewordings = [*_rewordings(source, first, faults, doubted)]
    found = iter(await gather(search(piece.text) for rewording in rewordings for piece in rewording.pieces))
    others = translated([x.restore([piece.best(next(found)) for piece in x.pieces]) for x in rewordings])
    if doubted:
        usual = next((content_length(x) for x in others if not source.faults(x)), usual)
    targets = [*others, best] if copied_label and not faults else [best, *others, *translated(hypotheses)]
    best = source.best(_with_mended(source, targets), usual)
    return Verdict(best, source.faults(best, usual))


def _may_be_stock(source: str, target: str) -> bool:
    """A stock sentence of believable length comes of a short source, and shows only beside a second translation."""
    longer = content_length(target) > DOUBTED_SHARE * content_length(source)
    return len(source) <= SHORT_SOURCE and longer and len(target.split()) >= DOUBTED_WORDS * len(source.split())


def _with_mended(source: Original, targets: Sequence[str]) -> Iterator[str]:
    """Yields the translations, and then each with the source's numbers and units where it garbled them."""
    yield from targets
    for target in targets:
        mended = with_source_numbers(source.text, target, source.languages)
        yield with_source_units(source.text, mended, source.languages)


def _rewordings(source: Original, first: str, faults: set[Fault], doubted: bool) -> Iterator[_Rewording]:
    if Fault.PLACEHOLDER_ORDER in faults:  # A model moves little across a comma.
        text = regex.sub(r"\b\L<x>\b\K(?= .*\b\L<x>\b)", ",", source.text, x=source.kept.in_order)
        yield _Rewording([dataclasses.replace(source, text=text)], "".join)
    yield from _requoted(source)
    if (doubted or source.is_copied_in(first)) and (label := _LABEL.fullmatch(source.text)):
        bare = dataclasses.replace(source, text=label[1])  # As a heading, it needs no verb.
        yield _Rewording([bare], lambda found: found[0].removesuffix(".") + label[2])
    if symbols := source.lost_symbols(first):
        yield _masked(source, symbols)
    pieces = _INNER_SENTENCE_END.split(source.text)
    if len(pieces) == 1 and len(source.text.split()) >= FEWEST_WORDS_TO_SPLIT:
        pieces = split_to_fit(source.text, lambda piece: piece != source.text)
    if faults - {Fault.SYMBOL} and len(pieces) > 1 and all(map(has_letters, pieces)):
        originals = [dataclasses.replace(source, text=piece) for piece in pieces]
        yield _Rewording(originals, lambda found: join_sentences(found, source.languages[1]))


def _requoted(source: Original) -> Iterator[_Rewording]:
    """In quotation marks a model translates what it would else go on from. A lone one makes it copy, so that goes."""
    before, words, after, stop = _parts(source.text)

    def unquoted(found: list[str]) -> str:
        _, own_words, _, own_stop = _parts(found[0])
        return own_words + own_stop if stop and not own_words.endswith(own_stop) else own_words

    def requoted(found: list[str]) -> str:
        _, own_words, _, own_stop = _parts(found[0])
        return before + own_words + (after + own_stop if stop else own_stop + after)

    def unbracketed(found: list[str]) -> str:
        return str(regex.sub(r"^\((.*)\)(\.?)$", r"\1\2", found[0]))

    if regex.search(_QUOTE, words):  # The marks at its ends may have their partners inside.
        yield _Rewording([dataclasses.replace(source, text=f"({source.text})")], unbracketed)
    elif (before or after) and has_letters(words):
        yield _Rewording([dataclasses.replace(source, text=words + stop)], requoted)
    else:
        yield _Rewording([dataclasses.replace(source, text=f'"{source.text}"')], unquoted)


def _parts(text: str) -> tuple[str, str, str, str]:
    """Returns a text's opening quotation marks, its words, its closing marks and the punctuation after those."""
    before, words, after, stop = _QUOTED.fullmatch(text).groups()
    return before, words, after, stop


def _masked(source: Original, lost: set[str]) -> _Rewording:
    """Gives each lost acronym and symbol a stand-in, which the model has no wish to translate."""
    stand_ins, symbols = StandIns(source.text), dict[str, str]()

    def masked(match: regex.Match[str]) -> str:
        symbols[stand_in := stand_ins.take()] = match[0]
        return stand_in

    text = regex.sub(r"(?<!\w)\L<symbols>(?!\w)", masked, source.text, symbols=lost)
    kept = source.kept._replace(stand_ins={*source.kept.stand_ins, *symbols})

    def unmasked(found: list[str]) -> str:
        text = found[0]
        for match in [*find_stand_ins(text)][::-1]:
            text = text[: match.start()] + symbols.get(match[0], match[0]) + text[match.end() :]
        return text

    return _Rewording([dataclasses.replace(source, text=text, kept=kept)], unmasked)
