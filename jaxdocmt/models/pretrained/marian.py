"""Marian (OPUS-MT). Most models know one direction, and the others take their target as a token such as >>fr<<."""

import dataclasses

from jaxdocmt.data.templates import Template
from jaxdocmt.models.pretrained import bart_layout
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import Direction, Family, Side
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.text.languages import choose_language, standard_code, written_code
from jaxdocmt.vocabulary.pretrained import MappedVocabulary


def _sides(checkpoint: Checkpoint, direction: Direction) -> tuple[Side, Side]:
    declared = checkpoint.tokenizer_config
    source = MappedVocabulary(checkpoint.read("source.spm"), checkpoint.read("vocab.json"))
    target_numbering = "target_vocab.json" if declared.get("separate_vocabs") else "vocab.json"
    target = MappedVocabulary(checkpoint.read("target.spm"), checkpoint.read(target_numbering))

    def language(side: str, asked: str | None) -> str:
        own = standard_code(declared.get(f"{side}_lang") or "und")
        single = len(own) == 2  # Otherwise it may be a group, such as ROMANCE or gem, whose members are not listed.
        if asked and single and not direction.training:
            choose_language(asked, [own], direction.flag(side))
        return written_code(asked or own)

    opening: tuple[int, ...] = ()
    if tokens := {piece[2:-2]: index for piece, index in source.controls.items() if piece.startswith(">>")}:
        code = choose_language(direction.target, list(tokens), direction.flag("target"))
        target_lang, opening = written_code(direction.target or code), (tokens[code],)
    else:
        target_lang = language("target", direction.target)
    return (
        Side(language("source", direction.source), source, Template(source.controls["</s>"], opening=opening)),
        Side(target_lang, target, Template(target.controls["</s>"])),
    )


def _settings(checkpoint: Checkpoint) -> ModelSettings:
    return dataclasses.replace(bart_layout.read_settings(checkpoint), pre_norm=False, output_bias=True)


MARIAN = Family("Marian (OPUS-MT)", _sides, _settings, bart_layout.read_params)
