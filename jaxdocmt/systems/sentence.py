"""What goes through a system: lines are cut into sentences, and sentences are translated in windows."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from jaxdocmt.text.alignment import Alignment
from jaxdocmt.text.documents import Row
from jaxdocmt.text.glossary import Term
from jaxdocmt.text.guidance import Formality
from jaxdocmt.text.markup.stand_ins import Kept
from jaxdocmt.text.sentences import has_letters, join_sentences
from jaxdocmt.vocabulary.unknown_characters import Replacements


class Translation(NamedTuple):
    """Of a sentence or a line. A score is a log-probability, or what a reranker ranks by."""

    text: str = ""
    ids: Sequence[int] = ()  # As the model reads it when it is context.
    score: float = 0.0
    warnings: frozenset[str] = frozenset()  # The reasons to doubt it, in plain words.
    candidates: Sequence["Translation"] = ()  # Of an n-best list, itself among them.
    draft: str | None = None  # Its text before context had a say.
    sentences: Sequence[tuple[str, "Translation"]] = ()  # Of a line: each sentence's source and translation.
    alignments: Sequence[Alignment] = ()  # One for each sentence, if its row asks for them.


@dataclasses.dataclass(eq=False)
class Sentence:
    """A piece of a line, ready for a model."""

    source: str
    source_ids: list[int]
    replacements: Replacements  # The text that the model reads, and the characters to put back.
    kept: Kept = dataclasses.field(default_factory=Kept)
    in_capitals: bool = False  # The model reads and writes it in sentence case.
    terms: Sequence[Term] = ()  # That its translation must have.
    formality: Formality | None = None  # That the user asked for.
    fixed: Translation | None = None  # It needs no search: it is copied, or came with a translation.
    only_context: bool = False  # Its translation was in the file, or in a primer.
    offered: Sequence[Translation] = ()  # Candidates to choose among, with the scores that they came with.

    # Only the driver and revisers set these.
    draft: Translation | None = None  # Made with no context.
    translation: Translation | None = None  # The latest, which is final once the sentence is done.
    banned: Sequence[str] = ()  # Words that a further search must not write.
    done: bool = False

    @property
    def target(self) -> Translation:
        return self.translation or self.fixed or Translation()


class Window(NamedTuple):
    """Sentences that a model reads together. Those of its context have their translations."""

    context: list[Sentence]
    new: list[Sentence]
    number: int = 0  # Among the windows of a call.

    @property
    def sentences(self) -> list[Sentence]:
        return self.context + self.new


class Line(NamedTuple):
    row: Row
    sentences: list[Sentence]

    @property
    def target(self) -> Translation:
        """Returns the translation of a line that was not split."""
        return self.sentences[0].target if self.sentences else Translation(candidates=[Translation()])

    def joined(self, language: str) -> Translation:
        """Returns its sentences' translations as one."""
        if not has_letters(self.row.texts[0]):
            return Translation(self.row.texts[0].rstrip())
        return joined(
            [(x.source, x.target._replace(draft=(x.draft or x.target).text)) for x in self.sentences], language
        )


def joined(sentences: Sequence[tuple[str, Translation]], language: str) -> Translation:
    """Returns a line's translation, given the source and the translation of each of its sentences."""
    targets = [target for _, target in sentences]
    return Translation(
        join_sentences((x.text for x in targets), language),
        warnings=frozenset[str]().union(*(x.warnings for x in targets)),
        draft=join_sentences((x.draft or x.text for x in targets), language),
        sentences=sentences,
        alignments=[alignment for x in targets for alignment in x.alignments],
    )
