"""What a vocabulary does, and the SentencePiece ones trained here, which give any text back unchanged."""

import abc
import dataclasses
import functools
import io
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import sentencepiece

from jaxdocmt.errors import require
from jaxdocmt.files.lines import MAX_LINE_BYTES
from jaxdocmt.text.moses import MosesPreprocessor
from jaxdocmt.vocabulary.lattice import Pieces

PAD, UNKNOWN, EOS, SEPARATOR = range(4)
_RESERVED = 4 + 256  # The control symbols, and a piece for each byte.
SPACE_MARK = "▁"  # SentencePiece's stand-in for a space.
_PART_OF_A_CHARACTER = "\N{REPLACEMENT CHARACTER}"  # What a lone byte decodes to.
_SAMPLE_CHARACTERS = 25_000_000  # Enough to learn from, and it bounds the trainer's memory.
_SEVERAL = -1  # In the place of a pair's number, for a sentence that several pairs have.
_ERRORS_ONLY = 2  # SentencePiece's log level.
# Bytes that begin no white space in UTF-8: printable ASCII, and the first bytes of most longer characters.
_VISIBLE_BYTES = {*range(0x21, 0x7F), *range(0xC3, 0xE1), *range(0xE4, 0xF5)}


@dataclasses.dataclass(frozen=True, kw_only=True)
class VocabularySettings:
    size: int = 8000  # At most: a small corpus gives fewer pieces.
    algorithm: str = "unigram"
    joint: bool = True

    def __post_init__(self) -> None:
        require(
            self.algorithm in ("unigram", "bpe"), f"vocabulary.algorithm is {self.algorithm!r}. Use unigram or bpe."
        )
        require(self.size >= 300, f"vocabulary.size is {self.size}. Give 300 or more: 260 pieces are reserved.")


class Vocabulary(abc.ABC):
    """Text to ids and back. No text encodes to a control symbol."""

    files: dict[str, bytes]  # By suffix.
    unknown: int | None = None  # For characters that it lacks.

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abc.abstractmethod
    def decode(self, ids: Sequence[int]) -> str: ...

    @property
    @abc.abstractmethod
    def texts(self) -> dict[int, str]:
        """What each id that is not a control symbol stands for."""

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Returns the text of each id. That of an unknown token or a lone byte is one replacement character."""
        return [self.texts.get(index, _PART_OF_A_CHARACTER) for index in ids]

    def lacks(self, text: str) -> bool:
        return self.unknown is not None and self.unknown in self.encode(text)

    @property
    def writable(self) -> list[int]:
        """Ids that a translation may hold. The others stand for no text, or could end the line."""
        ids = [index for index, text in self.texts.items() if "\n" not in text and "\r" not in text]
        # T5 writes its unknown token for the Ö of Österreich. Denied it, the model would say something else.
        return ids if self.unknown is None else [self.unknown, *ids]

    @property
    def visible(self) -> list[int]:
        """Ids that make a sentence more than white space, whatever stands around them."""
        return [index for index, text in self.texts.items() if text.replace(_PART_OF_A_CHARACTER, "").strip()]


class OwnVocabulary(Vocabulary):
    def __init__(self, serialized: bytes) -> None:
        self.files = {"spm": serialized}
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=serialized)

    def __len__(self) -> int:
        return int(self._pieces.get_piece_size())

    def encode(self, text: str) -> list[int]:
        # A typed space mark would come back as a space, so it is spelled in bytes.
        first, *others = text.split(SPACE_MARK)
        ids: list[int] = self._pieces.encode(first)
        for other in others:
            # A line feed is never part of a piece, so it parts the text from the space that encoding puts first.
            led = self._pieces.encode(f"\n{other}")
            ids += [*map(self._byte_id, SPACE_MARK.encode()), *led[led.index(self._byte_id(ord("\n"))) + 1 :]]
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._pieces.decode(list(ids)))

    @property
    def is_unigram(self) -> bool:
        trainer = _parse(self.files["spm"]).trainer_spec
        return bool(trainer.model_type == trainer.UNIGRAM)

    @functools.cached_property
    def unigram_pieces(self) -> Pieces:
        """A unigram model in the form that other segmentations are drawn from."""
        pieces = _parse(self.files["spm"]).pieces
        return Pieces([x.piece if x.type == x.NORMAL else None for x in pieces], [x.score for x in pieces])

    @functools.cached_property
    def texts(self) -> dict[int, str]:
        control_bytes = {self._byte_id(byte) for byte in range(0x20) if byte != ord("\t")}
        return {index: self.decode([index]) for index in range(SEPARATOR + 1, len(self)) if index not in control_bytes}

    @property
    def visible(self) -> list[int]:
        return [*map(self._byte_id, sorted(_VISIBLE_BYTES)), *super().visible]

    def _byte_id(self, byte: int) -> int:
        return int(self._pieces.piece_to_id(f"<0x{byte:02X}>"))


class PreparedVocabulary(OwnVocabulary):
    """A vocabulary that runs Moses's preprocessing before it encodes, and undoes it after it decodes."""

    def __init__(self, serialized: bytes, preprocessor: MosesPreprocessor) -> None:
        super().__init__(serialized)
        self.files["moses.json"], self._preprocessor = preprocessor.serialize(), preprocessor

    def encode(self, text: str) -> list[int]:
        return super().encode(self._preprocessor.prepare(text))

    def decode(self, ids: Sequence[int]) -> str:
        return self._preprocessor.undo(super().decode(ids))


def train_vocabulary(sentences: Iterable[str], settings: VocabularySettings, sides: int = 1) -> Vocabulary:
    """Learns a vocabulary in which each piece of several characters occurs in two pairs or more.

    Every `sides` successive sentences are one pair.
    """
    sample = _sample(sentences, sides)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(_with_fitting_alphabet([*sample], settings.size - _RESERVED - 2)),
        model_writer=model,
        model_type=settings.algorithm,
        vocab_size=settings.size,
        hard_vocab_limit=False,
        pad_id=PAD,
        unk_id=UNKNOWN,
        eos_id=EOS,
        bos_id=-1,
        control_symbols=["<sep>"],  # A user-defined symbol would be matched in typed text.
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        byte_fallback=True,
        character_coverage=0.9999,
        max_sentence_length=MAX_LINE_BYTES,
        num_threads=8,  # The result depends on it, so it must not depend on the machine.
        minloglevel=_ERRORS_ONLY,
    )
    return OwnVocabulary(_without_pieces_of_one_pair(model.getvalue(), sample))


def _parse(serialized: bytes) -> Any:
    from sentencepiece import sentencepiece_model_pb2  # Slow to import.

    return sentencepiece_model_pb2.ModelProto.FromString(serialized)  # type: ignore[attr-defined]


def _without_pieces_of_one_pair(serialized: bytes, sample: dict[str, int]) -> bytes:
    """Removes the pieces that only one pair has, so that a saved system gives away no name or address of its corpus.

    No merge of BPE loses its parts, since they occur wherever it does.
    """
    pairs: dict[int, list[str]] = {_SEVERAL: []}
    for sentence, pair in sample.items():
        pairs.setdefault(pair, []).append(sentence)
    seen, lines = Counter[str](), []
    for sentences in (pairs[_SEVERAL], *pairs.values()):  # So the repeated sentences count twice.
        words = {word for sentence in sentences for word in sentence.split(" ") if seen[word] < 2}
        seen.update(words)  # No piece reaches over a space, so a word's later pairs would only slow the search.
        lines.append("".join(f" {word}" for word in words) + "\n" * bool(words))
    text, model = "".join(lines), _parse(serialized)

    def is_in_two_pairs(piece: str) -> bool:
        first = text.find(piece)
        return first >= 0 and text.find(piece, text.index("\n", first)) >= 0

    learnt = model.pieces[_RESERVED:]
    kept = [x for x in learnt if len(x.piece) == 1 or is_in_two_pairs(x.piece.replace(SPACE_MARK, " "))]
    if len(kept) == len(learnt):
        return serialized
    del model.pieces[_RESERVED:]
    model.pieces.extend(kept)
    return bytes(model.SerializeToString())


def _sample(sentences: Iterable[str], sides: int) -> dict[str, int]:
    """Returns an even sample of bounded size, with the number of each sentence's pair.

    Repeats are left out: they make the unigram trainer crawl.
    """
    rng = random.Random(0)
    kept: dict[str, int] = {}
    share, characters = 1.0, 0
    for number, sentence in enumerate(sentences):
        if sentence in kept:
            kept[sentence] = kept[sentence] if kept[sentence] == number // sides else _SEVERAL
        elif rng.random() < share:
            kept[sentence] = number // sides
            characters += len(sentence)
        if characters > _SAMPLE_CHARACTERS:
            kept = {sentence: pair for sentence, pair in kept.items() if rng.random() < 0.5}
            share, characters = share / 2, sum(map(len, kept))
    return kept


def _with_fitting_alphabet(sentences: list[str], room: int) -> list[str]:
    """Leaves the rarest characters to the byte pieces where there are more of them than room."""
    counts: Counter[str] = Counter()
    for sentence in sentences:
        counts.update(sentence)
    rare = {ord(character): " " for character, _ in counts.most_common()[room:]}
    return [sentence.translate(rare) for sentence in sentences] if rare else sentences
