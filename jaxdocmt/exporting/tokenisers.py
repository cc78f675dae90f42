"""A system's vocabularies, as the files that transformers' `AutoTokenizer` reads."""

import functools
import json
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers

from jaxdocmt.data.examples import SIDES
from jaxdocmt.files.atomic import write_json
from jaxdocmt.models.pretrained.m2m100 import LANGUAGES
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.text.languages import same_language
from jaxdocmt.vocabulary.subwords import SPACE_MARK


class ExportedTokeniser:
    def __init__(self, system: DirectSystem) -> None:
        self._system, self._settings = system, system.settings

    @functools.cached_property
    def source_tokens(self) -> list[str]:
        return self._tokens("source")

    @functools.cached_property
    def target_tokens(self) -> list[str]:
        return self._tokens("target")

    @property
    def padding(self) -> int:
        known = [token for token in ("<pad>", "<s>") if token in self.source_tokens]  # MADLAD-400 has only the second.
        return self.source_tokens.index(known[0]) if known else self._settings.model.start_id

    @property
    def prompt(self) -> str:
        """The text to put before each source. The tokeniser itself adds the language's token of M2M100 and NLLB."""
        opening = () if self._settings.target_frame.opening else self._settings.source_frame.opening
        tokens = [self.source_tokens[index] for index in opening]
        text = "".join(tokens).replace(SPACE_MARK, " ").strip()
        return f"{' ' * (tokens[0] == SPACE_MARK)}{text} " if text else ""  # MADLAD-400's opens with a lone space.

    def write(self, folder: Path) -> None:
        source, target = self._system.source_vocabulary.files, self._system.target_vocabulary.files
        eos, separator = self._settings.source_frame.eos, self._settings.source_frame.separator
        options: dict[str, Any] = {"eos_token": self.source_tokens[eos], "pad_token": self.source_tokens[self.padding]}
        options |= {"unk_token": "<unk>", "clean_up_tokenization_spaces": False}
        if "tokenizer.json" in source:
            options |= {
                "tokenizer_class": "PreTrainedTokenizerFast",
                "model_input_names": ["input_ids", "attention_mask"],
            }
            self._fast_tokeniser().save(str(folder / "tokenizer.json"))
        elif self._m2m100_languages:
            options |= {"tokenizer_class": "M2M100Tokenizer", "language_codes": self._m2m100_languages}
            for key, frame in (("src_lang", self._settings.source_frame), ("tgt_lang", self._settings.target_frame)):
                options[key] = self.source_tokens[frame.opening[0]].strip("_")
            options["additional_special_tokens"] = [f"__{x}__" for x in LANGUAGES[self._m2m100_languages].split()]
            (folder / "sentencepiece.bpe.model").write_bytes(source["spm"])
            (folder / "vocab.json").write_bytes(source["vocab.json"])
        else:
            options |= {
                "tokenizer_class": "MarianTokenizer",
                "separate_vocabs": self.source_tokens != self.target_tokens,
            }
            options |= {"source_lang": self._settings.source_lang, "target_lang": self._settings.target_lang}
            if separator is not None and self._system.max_sentences > 1:
                options["added_tokens_decoder"] = {separator: {"content": "<sep>", "lstrip": True, "rstrip": True}}
            for side, files, name in zip(SIDES, (source, target), ("vocab.json", "target_vocab.json"), strict=True):
                (folder / f"{side}.spm").write_bytes(files["spm"])
                write_json(folder / name, {token: index for index, token in enumerate(self._tokens(side))})
        write_json(folder / "tokenizer_config.json", options)

    def _fast_tokeniser(self) -> tokenizers.Tokenizer:
        tokeniser = tokenizers.Tokenizer.from_buffer(self._system.source_vocabulary.files["tokenizer.json"])
        tokeniser.no_truncation()
        tokeniser.no_padding()
        frame = self._settings.source_frame
        if max((frame.separator or 0, *frame.opening)) >= tokeniser.get_vocab_size():  # Training added these.
            added = self.source_tokens[tokeniser.get_vocab_size() :]
            tokeniser.add_tokens([tokenizers.AddedToken(x, lstrip=True, normalized=False) for x in added])
        before = [] if self.prompt else [(self.source_tokens[index], index) for index in frame.opening]
        after = self.source_tokens[frame.eos], frame.eos
        tokeniser.post_processor = tokenizers.processors.TemplateProcessing(
            single=[*(token for token, _ in before), "$A", after[0]], special_tokens=[*before, after]
        )
        return tokeniser

    @property
    def _m2m100_languages(self) -> str:
        """Which list of languages the model numbers its own by, if it is an M2M100."""
        vocabulary, opening = self._system.target_vocabulary, self._settings.target_frame.opening
        if not (opening and "vocab.json" in vocabulary.files):
            return ""
        at = opening[0] - len(vocabulary)
        is_wmt21 = any(same_language(x, self._settings.target_lang) for x in LANGUAGES["wmt21"].split()[at : at + 1])
        return "wmt21" if is_wmt21 else "m2m100"

    def _tokens(self, side: str) -> list[str]:
        """Returns a distinct name for each row of a side's embeddings."""
        vocabulary, frame = getattr(self._system, f"{side}_vocabulary"), self._settings.source_frame
        if "tokenizer.json" in vocabulary.files:
            ids = tokenizers.Tokenizer.from_buffer(vocabulary.files["tokenizer.json"]).get_vocab()
        elif "vocab.json" in vocabulary.files:
            ids = json.loads(vocabulary.files["vocab.json"])
        else:
            pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary.files["spm"])
            ids = {pieces.id_to_piece(index): index for index in range(len(pieces))}
        names: dict[int | None, str] = {frame.separator: "<sep>"}
        names.update(dict.fromkeys(frame.opening[:1], f">>{self._settings.target_lang}<<"))
        codes = LANGUAGES.get(self._m2m100_languages, "").split()
        names.update({index: f"__{code}__" for index, code in enumerate(codes, start=len(ids))})
        names |= {index: token for token, index in ids.items()}
        rows = getattr(self._settings.model, f"{side}_vocabulary")
        return [names.get(index, f"<unused_{index}>") for index in range(rows)]
