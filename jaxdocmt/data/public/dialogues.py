"""BConTrasT, the dialogues of WMT20's chat task (Farajian et al., 2020)."""

import json
from collections.abc import Iterator
from pathlib import Path

from jaxdocmt.data.public.sources import Corpus, Document, on_github

_FILES = {"train": "train.json", "dev": "dev.json", "test": "test1_corpus-with_gold_references.json"}


def bcontrast() -> list[Corpus]:
    pinned = on_github("Unbabel/BConTrasT")
    return [
        Corpus(
            name="bcontrast-en-de",
            files=[pinned[name] for name in _FILES.values()],
            languages=("en", "de"),
            read=lambda downloads, _: dict(zip(_FILES, map(_dialogues, downloads), strict=True)),
        )
    ]


def _dialogues(path: Path) -> Iterator[Document]:
    """Yields each dialogue. A turn's source is what its speaker wrote: the agent's English or the customer's German."""
    for name, turns in json.loads(path.read_bytes()).items():
        english = [turn["source" if turn["speaker"] == "agent" else "target"] for turn in turns]
        german = [turn["target" if turn["speaker"] == "agent" else "source"] for turn in turns]
        yield Document(name, [english, german])
