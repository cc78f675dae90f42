"""The families that can be read, by their `model_type`."""

from jaxdocmt.errors import UserError, require
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.decoders import DECODERS, DEFAULTS
from jaxdocmt.models.pretrained.family import Family
from jaxdocmt.models.pretrained.gpt2 import GPT2
from jaxdocmt.models.pretrained.m2m100 import M2M100
from jaxdocmt.models.pretrained.marian import MARIAN
from jaxdocmt.models.pretrained.t5 import T5

FAMILIES = {"t5": T5, "marian": MARIAN, "m2m_100": M2M100, "gpt2": GPT2} | dict.fromkeys(
    [*DEFAULTS, "gemma3"], DECODERS
)


def family_of(checkpoint: Checkpoint, name: str) -> Family:
    kind = checkpoint.config.get("model_type")
    if kind not in FAMILIES:
        titles = "; ".join(family.title for family in dict.fromkeys(FAMILIES.values()))
        raise UserError(f"{name} is a model of type {kind}, which is not supported.\nSupported are: {titles}.")
    method = (checkpoint.config.get("quantization_config") or {"quant_method": None}).get("quant_method", "its own way")
    require(
        not method, f"{name} is quantised by {method}, which is not supported.\nGive the original, with --dtype=int8."
    )
    return FAMILIES[kind]
