import json

from jaxdocmt.prompts.prompting import advice_for


def listed(cli, *flags):
    return {model["name"]: model for model in json.loads(cli("models", "--json", *flags).out)}


def test_models_are_listed_for_their_languages_only(cli):
    german, tamil = (listed(cli, "--source_lang=eng", f"--target_lang={x}") for x in ("de-AT", "ta"))
    assert german.keys() >= {"google-t5/t5-small", "Helsinki-NLP/opus-mt-en-de", "Unbabel/Tower-Plus-2B"}
    assert "tencent/Hy-MT2-1.8B" in tamil
    assert not tamil.keys() & {"google-t5/t5-small", "Unbabel/Tower-Plus-2B"}
    assert "google-t5/t5-small" not in listed(cli, "--source_lang=de")
    assert "non-commercial" in cli("models").out
    cli("models", "--target_lang=Klingonese", fails_with="is unknown")


def test_each_listed_decoder_that_is_a_translator_has_its_makers_prompt(cli):
    without = {name.split("/")[0] for name in listed(cli) if not advice_for(name)}
    assert without == {"Qwen", "google", "facebook", "Helsinki-NLP", "google-t5", "HuggingFaceTB"}
    assert advice_for("google/translategemma-4b-it")


def test_translate_without_a_model_points_to_the_list(cli):
    cli("translate", fails_with="jaxdocmt models")
