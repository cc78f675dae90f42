"""Moves tuned weights part of the way back to the pretrained ones, as in WiSE-FT (Wortsman et al., 2022)."""

from typing import Any

import jax
import numpy as np

from jaxdocmt.models.adapters import DOWN, UP
from jaxdocmt.models.weights import Params


def mixed(tuned: Params, first: Params, share: float) -> Params:
    """Returns the tuned weights with this share of the first ones in them. An adapter's product shrinks alike.

    An array that started at zero was added for the new task, and stays whole: with a weaker mark on its sentence,
    Doc2Sent sometimes translates the one before.
    """

    def mix(path: Any, own: np.ndarray, start: np.ndarray) -> np.ndarray:
        stays = path[-1].key == DOWN or not (path[-1].key == UP or np.any(start))
        return own if stays else (1 - share) * own + share * np.asarray(start, own.dtype)

    return dict(jax.tree.map_with_path(mix, tuned, first))
