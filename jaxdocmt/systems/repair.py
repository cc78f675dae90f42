"""DocRepair: one system drafts each sentence alone, and a monolingual one makes the drafts a document."""

import dataclasses
import itertools
from collections import deque
from collections.abc import Iterator
from typing import Any, Self

from jaxdocmt.files.lines import clean
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.sentence import Translation
from jaxdocmt.systems.system import Blocks, Documents, System
from jaxdocmt.text.documents import Candidate, Row
from jaxdocmt.text.styles import Style

_OF_THE_DRAFT = {"split_sentences", "source_contrast", "mbr_samples", "mbr_metric", "guard"}


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RepairSystem(System):
    """Its score of a target is the repairer's, given the draft."""

    kind = "repair"

    draft: DirectSystem
    repairer: DirectSystem

    @property
    def languages(self) -> tuple[str, str]:
        return self.draft.languages

    @property
    def style(self) -> Style:
        return self.draft.style

    @property
    def max_sentences(self) -> int:
        return self.repairer.max_sentences

    @property
    def context_sentences(self) -> int:
        return self.repairer.context_sentences

    def with_search(self, **changes: Any) -> Self:
        """The draft keeps the beam that the repairer was tuned on. Only it can stray from the source."""
        of_draft = {x: changes[x] for x in changes.keys() & _OF_THE_DRAFT}
        repairer = self.repairer.with_search(**changes | {"source_contrast": 0.0, "mbr_samples": 0})
        return dataclasses.replace(self, draft=self.draft.with_search(**of_draft), repairer=repairer)

    def translate_lines(self, blocks: Blocks) -> Iterator[Translation]:
        drafts = deque[tuple[Row, Translation]]()
        for repaired in self.repairer.translate_lines(self._drafted(blocks, drafts)):
            row, draft = drafts.popleft()
            if _undoes_a_term(row, draft, repaired):
                yield draft
                continue
            alike = [x.text for _, x in draft.sentences] == [text for text, _ in repaired.sentences]
            pairs = zip(draft.sentences, repaired.sentences, strict=True) if alike else ()
            yield _after(draft, repaired)._replace(sentences=[(source, _after(x, y)) for (source, x), (_, y) in pairs])

    def nbest_lines(self, blocks: Blocks, count: int) -> Iterator[list[Candidate]]:
        return self.repairer.nbest_lines(self._drafted(blocks), count)

    def rerank_lines(self, blocks: Blocks) -> Iterator[str]:
        return self.repairer.rerank_lines(self._drafted(blocks))

    def score_lines(self, blocks: Blocks) -> Iterator[float]:
        return self.repairer.score_lines(self._drafted(blocks))

    def score_last(self, sources: Documents, targets: Documents) -> list[float]:
        distinct = list(dict.fromkeys(line for source in sources for line in source))
        drafts = dict(zip(distinct, itertools.chain(*self.draft.translate([[x] for x in distinct])), strict=True))
        return self.repairer.score_last([[drafts[x] for x in own] for own in sources], targets)

    def _drafted(self, blocks: Blocks, kept: deque[tuple[Row, Translation]] | None = None) -> Iterator[list[Row]]:
        """Yields the rows with their drafts for sources, and adds each with its draft to `kept`."""
        blocks, copies = itertools.tee(blocks)
        drafts = self.draft.translate_lines([row._replace(known=None) for row in block] for block in copies)
        for block in blocks:
            own = [*itertools.islice(drafts, len(block))]
            if kept is not None:
                kept.extend(zip(block, own, strict=True))
            yield [*map(_to_repair, block, own)]


def _to_repair(row: Row, draft: Translation) -> Row:
    """The repairer reads the target language, which has none of the glossary's sources."""
    guidance = dataclasses.replace(row.guidance, glossary=None)
    return row._replace(aligned=False, texts=(draft.text, *row.texts[1:]), guidance=guidance)


def _undoes_a_term(row: Row, draft: Translation, repaired: Translation) -> bool:
    if not (glossary := row.guidance.glossary):
        return False
    before, after = (glossary.missing(clean(row.texts[0]), x.text, row.kept.stand_ins) for x in (draft, repaired))
    return not set(after) <= set(before)


def _after(draft: Translation, repaired: Translation) -> Translation:
    return repaired._replace(
        warnings=repaired.warnings | draft.warnings, draft=draft.draft, alignments=draft.alignments
    )
