"""The tokenisers of pretrained models. Unlike ours, they normalise text and can lack characters."""

import bisect
import functools
import itertools
import json
import re
from collections.abc import Sequence
from typing import Any

import sentencepiece
import tokenizers

from jaxdocmt.vocabulary.subwords import SPACE_MARK, Vocabulary
from jaxdocmt.vocabulary.unknown_tokens import UNWRITTEN


class JsonVocabulary(Vocabulary):
    """A Hugging Face `tokenizer.json`."""

    def __init__(self, serialized: bytes) -> None:
        self.files = {"tokenizer.json": serialized}
        spec = json.loads(serialized)
        model, specials = spec["model"], [token for token in spec["added_tokens"] if token["special"]]
        self.controls = {token["content"]: token["id"] for token in specials}
        self.post_processor = spec.get("post_processor")  # What it would put around a text.
        self._marks = [token | {"content": _mark(token["id"]), "special": False} for token in specials]
        if isinstance(model["vocab"], list):
            # A unigram model would find a typed </s> among its pieces. No piece with a plain space is ever found.
            for token in specials:
                if token["id"] < len(model["vocab"]):
                    token["content"] = model["vocab"][token["id"]][0] = f" {token['content']}"
        try:
            self._tokenizer = tokenizers.Tokenizer.from_str(json.dumps(spec | {"truncation": None, "padding": None}))
        except Exception as error:  # The library raises nothing more specific.
            raise ValueError(f"tokenizer.json: {error}") from error
        self._tokenizer.encode_special_tokens = True
        self.unknown = model.get("unk_id", self.controls.get(model.get("unk_token")))

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text.replace("\n", " "), add_special_tokens=False).ids)

    def decode(self, ids: Sequence[int]) -> str:
        if self.unknown not in ids:
            return str(self._tokenizer.decode(list(ids)))
        pieces = [UNWRITTEN if index == self.unknown else self._tokenizer.id_to_token(index) for index in ids]
        return str(self._tokenizer.decoder.decode(pieces))

    def with_controls(self, template: str) -> list[str | int]:
        """Cuts text that is no user's at the control tokens in it, and returns their ids between the rest."""
        parts = self._control.split(template.replace("\r", ""))
        return [self.controls[part] if at % 2 else part for at, part in enumerate(parts) if part]

    def encode_pieces(self, pieces: Sequence[str | int]) -> tuple[list[int], list[slice]]:
        """Encodes texts without carriage returns, and control tokens, as one. Also returns each piece's tokens."""
        (tokenizer, ids), texts = self._marked, [_mark(x) if isinstance(x, int) else x for x in pieces]
        found = tokenizer.encode("".join(texts), add_special_tokens=False)
        starts, stops = [x for x, _ in found.offsets], [x for _, x in found.offsets]
        edges = itertools.pairwise(itertools.accumulate(map(len, texts), initial=0))
        spans = [slice(bisect.bisect_right(stops, start), bisect.bisect_left(starts, stop)) for start, stop in edges]
        return [ids.get(x, x) for x in found.ids], spans

    @functools.cached_property
    def line_feed(self) -> int:
        return int(self._tokenizer.encode("a\n", add_special_tokens=False).ids[-1])

    @functools.cached_property
    def _control(self) -> re.Pattern[str]:
        return re.compile(f"({'|'.join(map(re.escape, sorted(self.controls, key=len, reverse=True)))})")

    @functools.cached_property
    def _marked(self) -> tuple[tokenizers.Tokenizer, dict[int | None, int]]:
        """A copy of the tokeniser with a mark for each control token and the line feed, and those by their marks."""
        tokenizer = tokenizers.Tokenizer.from_str(self._tokenizer.to_str())
        tokenizer.encode_special_tokens = True
        options = ("lstrip", "rstrip", "normalized")
        line_feed = {"content": _mark(self.line_feed), "id": self.line_feed} | dict.fromkeys(options, False)
        marks: list[dict[str, Any]] = [*self._marks, line_feed]
        tokenizer.add_tokens([tokenizers.AddedToken(x["content"], **{y: x[y] for y in options}) for x in marks])
        return tokenizer, {tokenizer.token_to_id(x["content"]): x["id"] for x in marks}

    def piece_id(self, piece: str) -> int:
        return int(self.controls[piece] if piece in self.controls else self._tokenizer.get_vocab()[piece])

    @functools.cached_property
    def texts(self) -> dict[int, str]:
        words = sorted(set(range(len(self))) - set(self.controls.values()))
        return dict(zip(words, self._tokenizer.decode_batch([[index] for index in words]), strict=True))


def _mark(control: int) -> str:
    return f"<\r{control}\r>"


class MappedVocabulary(Vocabulary):
    """A SentencePiece model that only segments, and a `vocab.json` that numbers the pieces."""

    def __init__(self, segmenter: bytes, numbering: bytes) -> None:
        self.files = {"spm": segmenter, "vocab.json": numbering}
        self._segmenter = sentencepiece.SentencePieceProcessor(model_proto=segmenter)
        ids: dict[str, int] = json.loads(numbering)
        self.controls = {piece: index for piece, index in ids.items() if _is_control(piece)}
        self.unknown = self.controls["<unk>"]
        self._ids = {piece: index for piece, index in ids.items() if piece not in self.controls}

    def __len__(self) -> int:
        return len(self._ids) + len(self.controls)

    def encode(self, text: str) -> list[int]:
        return [self._ids.get(piece, self.controls["<unk>"]) for piece in self._segmenter.encode(text, out_type=str)]

    def decode(self, ids: Sequence[int]) -> str:
        return "".join(self.texts.get(index, UNWRITTEN * (index == self.unknown)) for index in ids).strip()

    @functools.cached_property
    def texts(self) -> dict[int, str]:
        return {index: piece.replace(SPACE_MARK, " ") for piece, index in self._ids.items()}


def _is_control(piece: str) -> bool:
    return piece in ("<s>", "</s>", "<pad>", "<unk>", "<eop>", "<eod>") or (piece[:2], piece[-2:]) == (">>", "<<")
