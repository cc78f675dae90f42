import numpy as np
import pytest

from jaxdocmt.data.batches import Batch
from jaxdocmt.data.noise import Noise
from jaxdocmt.data.templates import Template

# An opening, three sentences and the end; another example of one sentence; padding.
TOKENS = np.tile([9, 10, 11, 3, 12, 13, 3, 14, 15, 2, 9, 16, 2, 0], (3000, 1))
EXAMPLES = np.tile([1] * 10 + [2] * 3 + [0], (3000, 1))
WORDS = TOKENS[0] > 9


def damaged(**options):
    noise = Noise(frame=Template(2, 3, (9,)), mask=1, **options)
    return noise.add_to(Batch(TOKENS, EXAMPLES, TOKENS, EXAMPLES), np.random.default_rng(0)).source_BS


def test_coword_dropout_masks_one_sentence_and_leaves_its_context():
    masked = damaged(coword=0.3) == 1
    assert masked.mean(axis=0) == pytest.approx(WORDS * np.where(EXAMPLES[0] == 1, 0.1, 0.3), abs=0.025)
    assert masked[:, [[1, 2], [4, 5], [7, 8]]].any(axis=2).sum(axis=1).max() == 1
    assert np.flatnonzero((damaged(coword=0.3, last_sentence=True) == 1).any(axis=0)).tolist() == [7, 8, 11]


def test_random_words_replace_only_words():
    found = damaged(random_words=0.2)
    assert (found != TOKENS).mean(axis=0) == pytest.approx(WORDS * 0.2 * 6 / 7, abs=0.025)
    assert (found[:, WORDS] > 9).all()


@pytest.mark.parametrize("frame", [Template(2, 3, (9,)), Template(3, 3, (9,))])
def test_respelling_changes_a_rare_subword_that_recurs_across_sentences_alike_everywhere(frame):
    # 20 recurs. 21 stays in one sentence, and 22 is in another example too.
    target = np.array([[9, 20, 21, 21, 22, 3, 23, 3, 20, 22, frame.eos, 9, 22, 24, frame.eos, 0]])
    examples = np.array([[1] * 11 + [2] * 4 + [0]])
    noise, batch = Noise(frame=frame, target_frame=frame, mask=1, respelling=0.4), Batch(*[target, examples] * 2)
    batches = [noise.add_to(batch, np.random.default_rng(seed)) for seed in range(1000)]
    found = np.concatenate([x.target_BT for x in batches])
    assert (found != target).mean(axis=0) == pytest.approx((target[0] == 20) * 0.4 * 3 / 4, abs=0.04)
    assert (found[:, 1] == found[:, 8]).all()
    assert set(found[:, 1]) == {20, 21, 23, 24}
    assert all((x.source_BS == target).all() for x in batches)
