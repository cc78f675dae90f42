"""Opens the system that `--model` names."""

import argparse
from typing import TYPE_CHECKING, Any

import jaxdocmt

if TYPE_CHECKING:
    from jaxdocmt.systems.system import System


def open_system(options: argparse.Namespace, *further: str) -> "System":
    names = ("source_lang", "target_lang", "context_sentences", "dtype", *further)
    chosen: dict[str, Any] = {name: getattr(options, name) for name in names}
    return jaxdocmt.load(options.model, **chosen)
