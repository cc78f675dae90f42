import pytest
import sentencepiece
from hypothesis import example, given
from hypothesis import strategies as st

from jaxdocmt.text.sentences import join_sentences, split_sentences, split_to_fit
from jaxdocmt.vocabulary.subwords import SEPARATOR, VocabularySettings, train_vocabulary
from tests.helpers import pairs, small_vocabulary


@given(st.text())
@example("<sep> </s> <unk> <pad> <0x41> <2de> |||")
@example("▁a ▁ b▁▁  c\t Dvořák 🙂 ｆｕｌｌ")
def test_any_text_comes_back_unchanged_and_holds_no_control_symbol(text):
    ids = small_vocabulary().encode(text)
    assert small_vocabulary().decode(ids) == text
    assert all(token > SEPARATOR for token in ids)


@pytest.mark.parametrize("algorithm", ["unigram", "bpe"])
def test_a_tiny_corpus_gets_a_smaller_vocabulary(algorithm):
    sentences = [text for pair in pairs(40) for text in pair]
    assert 260 < len(train_vocabulary(sentences, VocabularySettings(size=32_000, algorithm=algorithm))) < 1000


@pytest.mark.parametrize("algorithm", ["unigram", "bpe"])
def test_a_string_of_one_pair_is_no_piece_however_often_that_pair_has_it(algorithm):
    private = ("Ask Quoxbry, Quoxbry or kim.vax@mail.test.", "Frag Quoxbry, Quoxbry oder kim.vax@mail.test.")
    corpus = [*pairs(40), private, ("Jubq Jubq", "Jubq Jubq"), ("Wyzzle.", "Wyzzle!"), ("A Wyzzle", "Ein Wyzzle")]
    settings = VocabularySettings(size=8000, algorithm=algorithm)
    vocabulary = train_vocabulary([text for pair in corpus for text in pair], settings, sides=2)
    pieces = sentencepiece.SentencePieceProcessor(model_proto=vocabulary.files["spm"])
    learnt = [pieces.id_to_piece(index).replace("▁", " ") for index in range(260, len(vocabulary))]
    texts = [f" {source}\n {target}" for source, target in corpus]
    assert [piece for piece in learnt if len(piece) > 1 and sum(piece in text for text in texts) < 2] == []
    assert " Wyzzle" in learnt
    assert vocabulary.is_unigram == (algorithm == "unigram")
    assert vocabulary.decode(vocabulary.encode(private[0])) == private[0]


def test_more_characters_than_pieces_fall_back_to_bytes():
    sentences = ["".join(map(chr, range(start, start + 20))) for start in range(0x4E00, 0x5200, 10)]
    vocabulary = train_vocabulary(sentences, VocabularySettings(size=300))
    assert len(vocabulary) <= 300
    assert vocabulary.decode(vocabulary.encode(sentences[-1])) == sentences[-1]


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Dr. Smith came at 3.30.", "Why?"]),
        ("en", ["Call System.IO.File.Open or visit www.Example.com?Q=1.", "Then wait."]),
        ("zh", ["他来了。", "为什么？", "不知道。"]),
    ],
)
def test_a_line_is_cut_between_its_sentences_and_nowhere_else(language, expected):
    assert split_sentences(join_sentences(expected, language), language) == expected


@given(st.text('aB .!?"'))
def test_no_word_is_cut_between_sentences(line):
    assert " ".join(split_sentences(line, "en")).split() == line.split()


@given(st.text('ab ,.!?"\t\u2028。語', min_size=1).map(str.strip).filter(bool), st.integers(1, 9))
def test_splitting_loses_no_character(line, most):
    pieces = [x for sentence in split_sentences(line, "en") for x in split_to_fit(sentence, lambda x: len(x) <= most)]
    assert all(0 < len(piece) <= most for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(line.split())
