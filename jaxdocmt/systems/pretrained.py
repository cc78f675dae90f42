"""A Hugging Face model as a system."""

import dataclasses
from pathlib import Path

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.errors import UserError
from jaxdocmt.models.pretrained.checkpoint import Checkpoint
from jaxdocmt.models.pretrained.families import family_of
from jaxdocmt.models.pretrained.family import Direction, Family, Side
from jaxdocmt.runtime.disk_cache import Stamp
from jaxdocmt.systems.direct import DirectSystem
from jaxdocmt.systems.language_model import LanguageModel
from jaxdocmt.systems.settings import DirectSettings, SearchSettings

# These models were trained on up to 512 subwords a side, and a translation is often the longer one.
MAX_TOKENS, MAX_SENTENCE_TOKENS, LENGTH_RATIO = 512, 384, 1.2


def read_pretrained(folder: Path, name: str, direction: Direction, stamp: Stamp) -> DirectSystem:
    checkpoint = Checkpoint(folder)
    family = family_of(checkpoint, name)
    source, target = family.sides(checkpoint, direction)
    if direction.training:
        source, target = _with_way_back(family, checkpoint, direction, source, target)
    model = family.settings(checkpoint)
    translates = model.encoder_layers > 0
    settings = DirectSettings(
        source_lang=source.language,
        target_lang=target.language,
        source_frame=source.frame,
        target_frame=target.frame,
        model=model,
        context=ContextScheme(max_tokens=MAX_TOKENS)
        if translates
        else ContextScheme(max_sentences=model.position_rows, max_tokens=model.position_rows),
        search=SearchSettings(),
        max_sentence_tokens=MAX_SENTENCE_TOKENS,
        length_ratio=LENGTH_RATIO,
    )
    return (DirectSystem if translates else LanguageModel)(
        settings=settings,
        source_vocabulary=source.vocabulary,
        target_vocabulary=target.vocabulary,
        members=[family.params(checkpoint, model)],
        stamp=stamp,
    )


def _with_way_back(
    family: Family, checkpoint: Checkpoint, direction: Direction, source: Side, target: Side
) -> tuple[Side, Side]:
    """Adds the model's own prompt for the reverse direction, if it has one, for training in both directions."""
    try:
        back = family.sides(checkpoint, Direction(direction.target, direction.source, training=True))
    except UserError:
        return source, target
    openings = [side.frame.opening for side in (source, *back)]
    if openings[0] == openings[1] or len(openings[0]) != len(openings[1]):
        return source, target
    return (
        source._replace(frame=dataclasses.replace(source.frame, turned_opening=openings[2])),
        target._replace(frame=dataclasses.replace(target.frame, turned_opening=openings[1])),
    )
