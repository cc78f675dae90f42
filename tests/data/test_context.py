import dataclasses

from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.templates import OWN_TEMPLATE
from jaxdocmt.extensions import Extension, register

LENGTHS = st.lists(st.tuples(st.integers(1, 14), st.integers(1, 14)), max_size=12)


def fits(scheme, lengths):
    return len(lengths) <= scheme.max_sentences and all(sum(x[side] for x in lengths) <= 12 for side in (0, 1))


@given(LENGTHS, st.integers(1, 4), st.integers(0, 3))
def test_each_sentence_is_new_in_one_window_that_could_hold_no_more(lengths, most, context):
    scheme = ContextScheme(max_sentences=most, max_tokens=12)
    windows = list(scheme.windows(lengths, context))
    assert [index for window in windows for index in range(window.first, window.stop)] == list(range(len(lengths)))
    for start, first, stop in windows:
        assert first - start <= context
        assert stop - start == 1 or fits(scheme, lengths[start:stop])
        assert stop == len(lengths) or not fits(scheme, lengths[start : stop + 1])


@given(LENGTHS, st.integers(1, 4))
def test_a_sliding_window_ends_at_every_sentence_and_reaches_back_as_far_as_fits(lengths, most):
    scheme = ContextScheme(max_sentences=most, max_tokens=12, sliding=True)
    expected = [
        (min([start for start in range(stop) if fits(scheme, lengths[start:stop])] or [stop - 1]), stop)
        for stop in range(1, len(lengths) + 1)
    ]
    assert [(window.start, window.stop) for window in scheme.training_windows(lengths)] == expected


@register("test_context.ends", version=1)
def same_ends(sources):
    """A longer window can satisfy this where a shorter one does not."""
    return sources[0] == sources[-1]


@given(st.text("ab", max_size=10), st.integers(1, 4))
def test_a_users_scheme_gives_a_sentence_the_same_context_in_training_translation_and_scoring(sources, most):
    scheme = ContextScheme(max_sentences=most, sliding=True, stepwise=True, extension=Extension.of(same_ends))
    lengths, stops = [(1, 1)] * len(sources), range(1, len(sources) + 1)
    expected = [sources.index(sources[stop - 1], max(0, stop - most)) for stop in stops]
    assert [x.start for x in scheme.training_windows(lengths, sources)] == expected
    assert [x.start for x in scheme.windows(lengths, most - 1, sources=sources)] == expected
    assert [scheme.last_window(lengths[:stop], sources[:stop]).start for stop in stops] == expected
    chunks = dataclasses.replace(scheme, sliding=False, stepwise=False).training_windows(lengths, sources)
    assert all(len(set(sources[start:stop])) == 1 for start, _, stop in chunks)


@given(st.lists(st.lists(st.integers(4, 9))))
def test_split_undoes_join(sentences):
    assert OWN_TEMPLATE.split(OWN_TEMPLATE.join(sentences)) == sentences
