"""A translated file as pairs of sentences, to save in a memory or to show to a reviewer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxdocmt.formats.parts import Known
from jaxdocmt.memory.matching import Entry, Place
from jaxdocmt.memory.sentences import paired
from jaxdocmt.memory.wording import Wording, text_of
from jaxdocmt.systems.segments import Translated
from jaxdocmt.systems.sentence import Translation
from jaxdocmt.text.markup.marks import Marked


class SentencePair(NamedTuple):
    source: Marked
    target: Marked
    line: int
    opens_document: bool
    known: Known | None  # Unless the system translated it.
    written: Sequence[tuple[str, Translation]]  # What the system read and wrote for it, as plain text.
    warnings: frozenset[str]


class TranslatedFile(NamedTuple):
    name: str
    languages: tuple[str, str]
    pairs: Sequence[SentencePair]
    warnings: Sequence[str]  # Those of its format, which concern no one sentence.
    unit: str = "line"  # What the pairs' numbers count.

    def entries(self) -> Iterator[Entry]:
        texts = [text_of(pair.source) for pair in self.pairs]
        for at, pair in enumerate(self.pairs):
            before = "" if pair.opens_document else texts[at - 1]
            after = "".join(texts[at + 1] for x in self.pairs[at + 1 : at + 2] if not x.opens_document)
            machine = not pair.known or pair.known.machine or pair.known.untagged
            yield Entry(pair.source, pair.target, Place(before, after, self.name), machine)


def sentence_pairs(translations: Iterable[Translated], languages: tuple[str, str]) -> Iterator[SentencePair]:
    after_blank = True
    for translated in (x for own in translations for x in own.pieces or [own]):
        segment = translated.segment
        written = [pair for row in translated.rows for pair in row.sentences]
        target = segment.known.content if segment.known else translated.content
        pairs = paired(segment.content, target, languages, [(source, x.text) for source, x in written])
        # What is no one sentence's fault, such as the place of a tag, goes with those that have tags.
        unowned = translated.warnings.difference(*(x.warnings for _, x in written))
        tagged = [x for x in pairs if Wording(x.source).spellings] if unowned else []
        for pair, stop in zip(pairs, [*(x.first for x in pairs[1:]), None], strict=False):
            own = written[pair.first : stop]
            warnings = (unowned if pair in (tagged or pairs) else frozenset[str]()).union(*(x.warnings for _, x in own))
            opens = pair is pairs[0] and (after_blank or segment.opens_document)
            yield SentencePair(pair.source, pair.target, segment.line, opens, segment.known, own, warnings)
        after_blank = not pairs
