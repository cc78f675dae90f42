"""Document-level machine translation.

>>> jaxdocmt.load("runs/demo/systems/doc2doc").translate([["First sentence.", "Second."], ["Another document."]])
"""

import os
from typing import TYPE_CHECKING

from jaxdocmt.errors import UserError

if TYPE_CHECKING:
    from jaxdocmt.evaluation.hallucination import Checker
    from jaxdocmt.systems.system import System

__all__ = ["UserError", "load", "load_checker"]
__version__ = "0.1.0"


def load(
    model: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    beam_size: int | None = None,
    length_penalty: float | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    split_sentences: bool | None = None,
    context_sentences: int | None = None,
    source_contrast: float | None = None,
    mbr_samples: int | None = None,
    guard: bool = True,
    dtype: str | None = None,
) -> "System":
    """Opens a saved system, or a Hugging Face model by its name or folder.

    The options are those of `jaxdocmt translate`. One that is left out stays as the system has it.
    """
    from jaxdocmt.systems.loading import load_system  # Here, since importing JAX takes a second.

    return load_system(
        os.fspath(model),
        source_lang=source_lang,
        target_lang=target_lang,
        beam_size=beam_size,
        length_penalty=length_penalty,
        temperature=temperature,
        seed=seed,
        split_sentences=split_sentences,
        context_sentences=context_sentences,
        source_contrast=source_contrast,
        mbr_samples=mbr_samples,
        guard=guard,
        dtype=dtype,
    )


def load_checker(
    model: str | os.PathLike[str],
    *,
    source_lang: str | None = None,
    target_lang: str | None = None,
    dtype: str | None = None,
) -> "Checker":
    """Opens a model to `check(sources, targets)` with. The languages are the texts', in either of its directions."""
    from jaxdocmt.evaluation.hallucination import Checker
    from jaxdocmt.models.pretrained.family import Direction

    checker = Checker.load(os.fspath(model), Direction(source_lang, target_lang), dtype)
    if not checker.model:
        raise UserError("A phrase-based system cannot score a given translation. Give a neural model.")
    return checker
