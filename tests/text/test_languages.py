import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.text.languages import choose_language, written_code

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
        ("ko", ["kor_Hang"], "kor_Hang"),
        ("ko-KR", ["kor_Hang"], "kor_Hang"),
        ("sat", ["sat_Beng"], "sat_Beng"),
        ("ps", ["pbt_Arab", "urd_Arab"], "pbt_Arab"),
        ("qu", ["quy_Latn"], "quy_Latn"),
        ("ff", ["fuv_Latn"], "fuv_Latn"),
        ("tw", ["aka_Latn", "twi_Latn"], "twi_Latn"),
        ("ar", ["acm_Arab", "arb_Arab", "arz_Arab"], "arb_Arab"),
        ("en-US", ["en_xx_simple", "en"], "en"),
        ("deu", ["de_CH", "de"], "de"),
        ("zh-CN", ["zh_Latn", "zh_Hant", "zh"], "zh"),
    ],
)
def test_any_code_for_a_language_finds_the_models_own(asked, known, expected):
    assert choose_language(asked, known, "--target_lang") == expected


@pytest.mark.parametrize("asked", [None, "", "fr", "German", "../x", "ru-Latn", "be"])
def test_another_language_gets_the_list(asked):
    with pytest.raises(UserError, match=r"--target_lang.*\nGive one of: de, ru\."):
        choose_language(asked, ["ru", "de"], "--target_lang")


@pytest.mark.parametrize(("asked", "known"), [("sr-Latn", NLLB), ("zh-TW", ["zho_Hans"]), ("ms", ["ind_Latn"])])
def test_another_script_or_a_related_language_is_refused(asked, known):
    with pytest.raises(UserError, match="does not know"):
        choose_language(asked, known, "--target_lang")


def test_a_region_that_the_model_lacks_is_named_once(caplog):
    for asked in ("pt-AO", "pt-AO", "pt", "pt-BR"):
        choose_language(asked, ["por_Latn", "pt_BR"], "--target_lang")
    assert ["pt-AO" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize(
    ("code", "written"),
    [
        ("de", "de"),
        ("pt_BR", "pt-BR"),
        ("deu_Latn", "de"),
        ("jpn_Jpan", "ja"),
        ("kor_Hang", "ko"),
        ("zho_Hant", "zh-Hant"),
        ("zh-Hans", "zh-Hans"),
    ],
)
def test_files_get_the_users_tag_or_the_shortest_standard_one(code, written):
    assert written_code(code) == written
