"""A system that scores targets and reads no source."""

from jaxdocmt.errors import UserError
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.flow import Sentence


class LanguageModel(DirectSystem):
    kind = "language_model"

    @property
    def target_ratio(self) -> float:
        return 1.0

    def _pair(self, source: str, target: str) -> Sentence:
        """With the target in its source's place, the target's length decides the windows."""
        return super()._pair(target, target)

    def _to_translate(self, text: str, kept: object = None) -> Sentence:
        raise UserError(
            "This is a language model: it scores text, but cannot translate.\n"
            "Use it with `score`, `rerank` or `contrastive`, or train a system from it with --config.model.pretrained."
        )
