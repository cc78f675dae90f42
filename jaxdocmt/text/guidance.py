"""What a user asks of the wording of a translation."""

import dataclasses
from typing import Any, Literal

from jaxdocmt.text.glossary import Glossary

Formality = Literal["formal", "informal"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Guidance:
    """One object serves all the rows of a call, or of a folder's files with the same languages."""

    glossary: Glossary | None = None
    formality: Formality | None = None  # Without one, each document keeps to its own.
    # What a folder's documents tell each other of their terms. Other documents are independent.
    folder_terms: dict[str, Any] | None = dataclasses.field(default=None, compare=False, repr=False)
