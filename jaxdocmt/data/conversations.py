"""Rewrites stored examples for a prompted model, each window as one conversation.

The target side gets the conversation's tokens. The source side gets a 1 for each that belongs to an answer.
"""

import array
import itertools
from pathlib import Path

import numpy as np

from jaxdocmt.data.examples import SIDES, Examples
from jaxdocmt.data.templates import Template
from jaxdocmt.files.atomic import write_json
from jaxdocmt.prompts.chat import Chat, Turn
from jaxdocmt.settings import encode_settings


def write_conversations(folder: Path, examples: Examples, chat: Chat) -> None:
    _, closer = chat.ends
    frames = dict(zip(SIDES, (Template(eos=1), Template(eos=closer)), strict=True))
    write_json(folder / "frames.json", encode_settings(frames))
    offsets, ranges = array.array("q", [0]), array.array("q")
    with open(folder / "source.tokens", "wb") as marks, open(folder / "target.tokens", "wb") as tokens:
        for (first, stop), repeats in itertools.groupby(map(tuple, examples.ranges_N2)):
            ids, answers, _ = chat.encode([_turn(examples, at, chat) for at in range(first, stop)])
            ids_L, marks_L = np.array([*ids, closer], np.int32), np.zeros(len(ids) + 1, np.int32)
            for answer in answers:
                marks_L[answer.start : answer.stop + 1] = 1
            tokens.write(ids_L[1:].tobytes())  # The model is given the first.
            marks.write(marks_L[1:].tobytes())
            ranges.extend([len(offsets) - 1, len(offsets)] * sum(1 for _ in repeats))
            offsets.append(offsets[-1] + len(ids))
    for side in SIDES:
        (folder / f"{side}.offsets").write_bytes(offsets)
    (folder / "ranges").write_bytes(ranges)


def _turn(examples: Examples, sentence: int, chat: Chat) -> Turn:
    source, target = (x.tokens[x.offsets[sentence] : x.offsets[sentence + 1] - 1].tolist() for x in examples.sides)
    return Turn(chat.vocabulary.decode(source), chat.vocabulary.decode(target))
