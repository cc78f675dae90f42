"""Any kind of vocabulary in a folder, under the name of its side."""

from pathlib import Path

from jaxdocmt.text.moses import MosesPreprocessor
from jaxdocmt.vocabulary.pretrained import JsonVocabulary, MappedVocabulary
from jaxdocmt.vocabulary.subwords import OwnVocabulary, PreparedVocabulary, Vocabulary


def write_vocabulary(folder: Path, side: str, vocabulary: Vocabulary) -> None:
    for suffix, content in vocabulary.files.items():
        (folder / f"{side}.{suffix}").write_bytes(content)


def has_own_vocabulary(folder: Path, side: str) -> bool:
    """Returns whether the vocabulary was learnt here, and not taken from a published model."""
    return not any((folder / f"{side}.{suffix}").exists() for suffix in ("tokenizer.json", "vocab.json"))


def read_vocabulary(folder: Path, side: str) -> Vocabulary:
    tokenizer, pieces, numbering = (folder / f"{side}.{suffix}" for suffix in ("tokenizer.json", "spm", "vocab.json"))
    if tokenizer.exists():
        return JsonVocabulary(tokenizer.read_bytes())
    if numbering.exists():
        return MappedVocabulary(pieces.read_bytes(), numbering.read_bytes())
    if (moses := folder / f"{side}.moses.json").exists():
        return PreparedVocabulary(pieces.read_bytes(), MosesPreprocessor.parse(moses.read_bytes()))
    return OwnVocabulary(pieces.read_bytes())
