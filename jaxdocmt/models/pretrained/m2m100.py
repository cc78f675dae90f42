"""M2M100 and NLLB, which open both sides with a language's token: __de__ in one, deu_Latn in the other."""

import dataclasses
import re

from jaxdocmt.data.templates import Template
from jaxdocmt.models.pretrained import bart_layout
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import Direction, Family, Side
from jaxdocmt.models.settings import ModelSettings
from jaxdocmt.text.languages import choose_language, written_code
from jaxdocmt.vocabulary.pretrained import JsonVocabulary, MappedVocabulary
from jaxdocmt.vocabulary.subwords import Vocabulary

# M2M100's language tokens follow its vocabulary in this order, which a saved model need not list.
LANGUAGES = {
    "m2m100": (
        "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht "
        "hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps "
        "pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu"
    ),
    "wmt21": "en ha is ja cs ru zh de",
}


def _sides(checkpoint: Checkpoint, direction: Direction) -> tuple[Side, Side]:
    vocabulary, tokens = _m2m100(checkpoint) if checkpoint.has("vocab.json") else _nllb(checkpoint)

    def side(name: str, asked: str | None) -> Side:
        code = choose_language(asked, list(tokens), direction.flag(name))
        frame = Template(checkpoint.config["eos_token_id"], opening=(tokens[code],))
        return Side(written_code(asked or code), vocabulary, frame)

    return side("source", direction.source), side("target", direction.target)


def _nllb(checkpoint: Checkpoint) -> tuple[Vocabulary, dict[str, int]]:
    vocabulary = JsonVocabulary(checkpoint.read("tokenizer.json"))
    return vocabulary, {x: index for x, index in vocabulary.controls.items() if re.fullmatch(r"[a-z]{3}_\w{4}", x)}


def _m2m100(checkpoint: Checkpoint) -> tuple[Vocabulary, dict[str, int]]:
    vocabulary = MappedVocabulary(checkpoint.read("sentencepiece.bpe.model"), checkpoint.read("vocab.json"))
    codes = LANGUAGES[checkpoint.tokenizer_config.get("language_codes", "m2m100")].split()
    return vocabulary, {code: index for index, code in enumerate(codes, start=len(vocabulary))}


def _settings(checkpoint: Checkpoint) -> ModelSettings:
    return dataclasses.replace(bart_layout.read_settings(checkpoint), positions="fairseq")


M2M100 = Family("M2M100 and NLLB", _sides, _settings, bart_layout.read_params)
