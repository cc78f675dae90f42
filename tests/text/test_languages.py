import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.text.languages import choose_language

NLLB = ["deu_Latn", "zho_Hans", "zho_Hant", "arb_Arab", "arb_Latn", "srp_Cyrl"]


@pytest.mark.parametrize(
    ("asked", "known", "expected"),
    [
        ("de", NLLB, "deu_Latn"),
        ("DE", NLLB, "deu_Latn"),
        ("de-CH", NLLB, "deu_Latn"),
        ("zh", NLLB, "zho_Hans"),
        ("zh-TW", NLLB, "zho_Hant"),
        ("ar", NLLB, "arb_Arab"),
        ("deu_Latn", ["de", "fr"], "de"),
        ("pt_BR", ["pt", "pt_BR"], "pt_BR"),
        ("pt", ["pt_PT", "pt_BR"], "pt_BR"),
        ("zh", ["cmn", "cmn_Hans", "cmn_Hant", "yue"], "cmn_Hans"),
        ("fa", ["prs_Arab", "pes_Arab"], "pes_Arab"),
        ("no", ["nno_Latn", "nob_Latn"], "nob_Latn"),
        ("nb", ["no", "sv"], "no"),
    ],
)
def test_any_code_for_a_language_finds_the_models_own(asked, known, expected):
    assert choose_language(asked, known, "--target_lang") == expected


@pytest.mark.parametrize("asked", [None, "", "fr", "German", "../x", "ru-Latn", "be"])
def test_another_language_gets_the_list(asked):
    with pytest.raises(UserError, match=r"--target_lang.*\nGive one of: de, ru\."):
        choose_language(asked, ["ru", "de"], "--target_lang")
