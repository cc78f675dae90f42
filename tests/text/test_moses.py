import pytest
import sacremoses
from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.text.moses import JOINER, MosesPreprocessor, MosesSettings

LINES = ["Das Haus ist alt, das Auto nicht.", "Hier steht das Haus."]
BOTH = MosesPreprocessor.learn("de", MosesSettings(tokenise=True, truecase=True), LINES)
HYPHENS = MosesPreprocessor("de", MosesSettings(tokenise=True, split_hyphens=True))


@pytest.mark.parametrize("line", ["Haus (z.B. Art. 3): 1.000,5 €, „so“...", "Haus d'in, d' in & <b>|"])
def test_the_tokens_are_those_of_moses(line):
    expected = sacremoses.MosesTokenizer("de").tokenize(line, escape=False)
    assert BOTH.prepare(line).replace(JOINER, "").split() == expected


def test_hyphens_inside_words_are_split_only_on_request():
    line = "Ein- und EU-Gesetz @-@ 3-4"
    assert "EU-Gesetz" in BOTH.prepare(line).split()
    assert HYPHENS.prepare(line).replace(JOINER, "|") == "Ein- und EU |-| Gesetz @ |- |@ 3 |-| 4"


def test_a_first_word_gets_its_usual_case():
    assert [BOTH.prepare(line) for line in ("Das Haus", "Haus das", "das Haus")] == [
        "das Haus",
        "Haus das",
        f"{JOINER} das Haus",
    ]


@given(
    st.lists(st.sampled_from(["Das", "das", "Haus", "ß", "İ", "ǅ", "字", "1", *" .,'\"(-&<|\0", JOINER])) | st.text()
)
def test_tokenising_and_truecasing_are_undone(pieces):
    line = " ".join("".join(pieces).split())
    for preparer in (BOTH, HYPHENS):
        assert MosesPreprocessor.parse(preparer.serialize()).undo(preparer.prepare(line)) == line


def test_normalised_punctuation_stays():
    preparer = MosesPreprocessor("de", MosesSettings(normalise=True))
    assert preparer.undo(preparer.prepare("„Ja“ – so…")) == '"Ja" - so...'
