"""The families that can be read, by their `model_type`."""

from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.family import Family
from jaxdocmt.models.pretrained.gpt2 import GPT2
from jaxdocmt.models.pretrained.m2m100 import M2M100
from jaxdocmt.models.pretrained.marian import MARIAN
from jaxdocmt.models.pretrained.t5 import T5

FAMILIES = {"t5": T5, "marian": MARIAN, "m2m_100": M2M100, "gpt2": GPT2}


def family_of(checkpoint: Checkpoint, name: str) -> Family:
    kind = checkpoint.config.get("model_type")
    if kind not in FAMILIES:
        titles = "; ".join(family.title for family in FAMILIES.values())
        raise UserError(f"{name} is a model of type {kind}, which is not supported.\nSupported are: {titles}.")
    return FAMILIES[kind]
