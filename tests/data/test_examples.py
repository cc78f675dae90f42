import gzip
import itertools
import zlib
from collections import Counter

import numpy as np
import pytest

from jaxdocmt.data import packing
from jaxdocmt.data.context import ContextScheme
from jaxdocmt.data.corpus import find_split
from jaxdocmt.data.examples import Examples, Side, Tokeniser, write_examples
from jaxdocmt.data.templates import OWN_TEMPLATE, Template
from jaxdocmt.data.upsampling import Cues
from jaxdocmt.data.variations import VariedExamples
from jaxdocmt.errors import UserError
from tests.helpers import pairs, small_vocabulary


@pytest.fixture
def encode(write, tmp_path):
    def encode_files(source, target, ids=None, pseudo_documents=False, cues=None, **scheme):
        write("train.en", source), write("train.de", target), ids and write("train.docids", ids)
        found = find_split(tmp_path / "train", "en", "de")
        scheme = ContextScheme(**{"max_sentences": 3} | scheme)
        statistics = write_examples(
            tmp_path, [found], [Tokeniser(small_vocabulary())] * 2, scheme, pseudo_documents, cues
        )
        return Examples.open(tmp_path), statistics

    return encode_files


def unpack(batches):
    """Counts each example, as its source and target sentences."""

    def sentences(tokens):
        return tuple(map(small_vocabulary().decode, OWN_TEMPLATE.split(tokens.tolist())))

    return Counter(
        (sentences(source[source_numbers == number]), sentences(target[target_numbers == number]))
        for batch in batches
        for source, source_numbers, target, target_numbers in zip(*batch[:4], strict=True)
        for number in range(1, source_numbers.max() + 1)
    )


def sources(examples):
    return sorted("".join(source) for source, _ in unpack(packing.one_pass(examples, 128)).elements())


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a b c d", {}, "a b c d"),
        ("a b c d ", {}, "a b c d"),
        ("a b c d", {"pseudo_documents": True}, "abc d"),
        ("a b  c d", {}, "ab cd"),
        ("a b c d", {"ids": "1\n2\n2\n2\n"}, "a bcd"),
        ("a b c d", {"pseudo_documents": True, "sliding": True}, "a ab abc bcd"),
    ],
)
def test_documents_are_cut_into_examples(encode, text, options, expected):
    lines = text.replace(" ", "\n") + "\n"
    assert sources(encode(lines, lines, **options)[0]) == expected.split()


def test_a_window_is_repeated_if_it_ends_in_a_cue_word_that_has_context(encode):
    lines = "it\nbit\nIt's\nc++\n\nit\nc\n"
    cues = Cues(("it", "c++:y", "c:x", "y"), 3)
    examples, statistics = encode(lines, "x\nx\nx\ny\n\nx\ny\n", cues=cues, max_sentences=2, sliding=True)
    assert Counter(sources(examples)) == {"it": 2, "itbit": 1, "bitIt's": 3, "It'sc++": 3, "itc": 1}
    assert (statistics.examples, statistics.cued) == (10, 2)


@pytest.mark.parametrize(
    ("window", "repeated"),
    [
        ("Tu viens?|Il pleut.|Et toi?", True),
        ("Venez!|Vous savez.", True),
        ("Tu viens?|Et vous?", False),
        ("Tu viens?|Venez!|Et toi?", False),
        ("Toi et vous.|Vous et toi.", False),
        ("Il pleut.|Et toi?", False),
        ("Tu viens?|Il pleut.", False),
        ("Un tutu.|Une toile.", False),
        ("Et toi?", False),
    ],
)
def test_a_window_is_repeated_if_its_last_sentence_keeps_to_its_only_register(encode, window, repeated):
    target = window.split("|")
    cues = Cues((), 3, registers=(("tu", "toi"), ("vous", "*ez")))
    source = "tu\n" * len(target)
    _, statistics = encode(source, "\n".join(target), pseudo_documents=True, cues=cues, max_sentences=3)
    assert statistics.examples == (3 if repeated else 1)


def test_dropped_pairs_are_counted_and_their_neighbours_not_joined(encode):
    source, target = "a\nb\nc\nd\ne\nf\n", f"a\n\nc\n{'x ' * 30}\ne\nf\n"
    examples, statistics = encode(source, target, pseudo_documents=True, max_tokens=20)
    assert sources(examples) == ["a", "c", "ef"]
    assert statistics.dropped == {"one side is blank": 1, "a side has over 20 subwords": 1}


@pytest.mark.parametrize("slice_size", [37, 1000])
def test_an_epoch_has_every_pair_once_and_resumes_anywhere(encode, monkeypatch, slice_size):
    monkeypatch.setattr(packing, "EXAMPLES_A_SLICE", slice_size)
    texts = [(" ".join([en] * (1 + index % 17)), de) for index, (en, de) in enumerate(pairs(100))]
    examples, _ = encode(*("\n".join(side) for side in zip(*texts, strict=True)))
    assert unpack(packing.one_pass(examples, 256)) == Counter(((en,), (de,)) for en, de in texts)
    run = list(itertools.islice(packing.batches(examples, 256, 7, packing.Cursor()), 60))
    assert run[-1][1].epoch > 0
    assert {batch.target_BT.size for batch, _ in run} == {256}
    for (_, cursor), (following, _) in itertools.pairwise(run):
        resumed, _ = next(packing.batches(examples, 256, 7, cursor))
        assert all((left == right).all() for left, right in zip(resumed[:4], following[:4], strict=True))


def test_suffixes_may_be_upper_case_and_gzipped(write, tmp_path):
    write("Train.EN.GZ", gzip.compress(b"a\n")), write("train.DE", "b\n")
    assert [row.texts for row in find_split(tmp_path / "train", "en", "de").pairs()] == [("a", "b")]


@pytest.mark.parametrize(("names", "message"), [(["en"], "no .*train.de"), (["en", "de", "de.gz"], "Both")])
def test_a_missing_or_doubled_side_is_named(write, tmp_path, names, message):
    for name in names:
        write(f"train.{name}", "a\n")
    with pytest.raises(UserError, match=message):
        find_split(tmp_path / "train", "en", "de")


@pytest.mark.parametrize(("turned", "expected"), [(None, "bff62c6e"), ((7, 8), "77c87a8b")])
def test_batches_are_those_that_the_checkpoints_of_the_first_release_go_on_with(monkeypatch, turned, expected):
    monkeypatch.setattr(packing, "EXAMPLES_A_SLICE", 150)
    offsets = [np.cumsum([0, *(2 + number * step % 61 for number in range(402))]) for step in (7, 11)]
    sides = [Side(np.arange(x[-1], dtype=np.int32) + 10, x, Template(2, 3, (9,), turned)) for x in offsets]
    for side in sides:
        side.tokens[side.offsets[1:] - 1] = 3
    examples = Examples(tuple(sides), np.array([[first, first + 1 + first % 3] for first in range(400)]))
    run = itertools.islice(packing.batches(VariedExamples(examples), 1024, 7, packing.Cursor(1, 2, 3)), 40)
    assert f"{zlib.crc32(b''.join(np.array(batch[:4]).tobytes() for batch, _ in run)):08x}" == expected


def test_a_word_with_a_minus_takes_a_sentences_cue_away():
    cues = Cues(("it:er", "-he"), 2)
    found = [
        cues.marks_of(x) for x in [("It fell.", "Er fiel."), ("He saw it.", "Er sah es."), ("He ran.", "Er lief.")]
    ]
    assert found == [1, 0, 0]
