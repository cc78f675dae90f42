"""A system that scores targets and reads no source."""

from collections.abc import Iterator
from typing import NoReturn

from jaxdocmt.errors import UserError
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.driver import Windowing
from jaxdocmt.systems.sentence import Line, Sentence, Translation
from jaxdocmt.systems.system import Blocks


class LanguageModel(DirectSystem):
    kind = "language_model"

    @property
    def windowing(self) -> Windowing:
        return super().windowing._replace(target_ratio=1.0)

    def translate_lines(self, blocks: Blocks) -> Iterator[Translation]:
        _cannot_translate()

    def nbest(self, blocks: Blocks, count: int, split: bool) -> Iterator[Line]:
        _cannot_translate()

    def _pair(self, source: str, target: str) -> Sentence:
        """With the target in its source's place, the target's length decides the windows."""
        return super()._pair(target, target)


def _cannot_translate() -> NoReturn:
    raise UserError(
        "This is a language model: it scores text, but cannot translate.\n"
        "Use it with `score`, `rerank` or `contrastive`, or train a system from it with --config.model.pretrained."
    )
