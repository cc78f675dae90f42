"""What a setup's keys decide: the papers' settings, the style of the text, and how an outside model is used."""

import pytest

from jaxdocmt.experiments import parts
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.domains import named_judge
from jaxdocmt.experiments.plan import check_plan, make_plan
from jaxdocmt.experiments.settings import Setup
from jaxdocmt.experiments.steps.assembly import pretrained_baseline
from jaxdocmt.experiments.steps.datasets import find_datasets
from jaxdocmt.experiments.steps.evaluation import measure_likelihood
from jaxdocmt.experiments.steps.model_system import training_style
from jaxdocmt.experiments.store import Store

SENT, LM = parts.model(context=parts.sentence()), parts.language_model(context=parts.sentence())


def checked(spec, corpus, mono="", others=(), **flags):
    given = {"path": corpus, "mono": mono, "target_lang": "de", "suites": "", "dev": "", "test": ""} | flags
    config = load_config(
        f"configs/{spec}", {f"data.{key}": str(value) for key, value in given.items()} | dict(others)
    ).config
    setup, store = Setup.from_config(config), Store(corpus.parent / "run")
    shop = RunContext(setup, find_datasets(setup.data, store), store)
    check_plan(shop, make_plan(config, "mine", ""))
    return shop


@pytest.mark.parametrize("name", ["opus_de_en", "allegra_de_rm"])
def test_the_domain_setups_have_the_values_of_the_authors_scripts(name):
    setup = Setup.from_config(load_config(f"configs/sent.py:{name}", {}).config)
    (sent,), (lm,) = setup.hyperparameters(SENT), setup.hyperparameters(LM)
    assert (sent.dropout, sent.attention_dropout, sent.activation_dropout) == (0.2, 0.2, 0.2)
    assert (lm.dropout, lm.attention_dropout, lm.activation_dropout) == (0.1, 0, 0)
    assert (sent.train.adam_beta2, sent.train.adam_epsilon, lm.train.adam_beta2) == (0.999, 1e-8, 0.98)
    assert (lm.train.steps, lm.train.batch_tokens) == (100_000, 1024 * 16)
    assert setup.moses.split_hyphens


@pytest.mark.parametrize(("name", "lower"), [("opensubtitles_en_ru", True), ("wmt17_en_de", False)])
def test_the_subtitles_are_read_in_lower_case_and_the_news_is_normalised(corpus, write, caplog, name, lower):
    shop = checked(f"sent_bt.py:{name}", corpus, write("mono/train.de", "Über Nacht.\n").parent)
    data = shop.data
    for dataset in (*data.train, *data.documents, *data.mono, *data.dev, *data.test.values()):
        assert {text.islower() for row in dataset.split.pairs() for text in row.texts} == {lower}
    assert training_style(shop).lower_case == lower  # Suites are put in this style.
    assert shop.setup.moses.normalise != lower
    assert "Some " not in caplog.text


@pytest.mark.parametrize(("line", "key"), [("es ist alt.", "lower_case"), ("Es ist alt .", "detokenise")])
def test_monolingual_text_of_another_style_gets_a_warning_whose_cure_works(corpus, write, caplog, line, key):
    mono = write("mono/train.de", f"{line}\n").parent
    before = checked("sent_bt.py", corpus, mono).data.mono[0].content
    assert f"--config.data.{key}=true" in caplog.text
    caplog.clear()
    assert checked("sent_bt.py", corpus, mono, **{key: True}).data.mono[0].content != before
    assert "Some " not in caplog.text


@pytest.mark.parametrize(
    ("start", "flags", "expected"),
    [
        ("own", {}, ("muon", 0.01)),
        ("own", {"model.pretrained_rate": "0.5", "model.pretrained_optimizer": "adam"}, ("adam", 0.005)),
        ("tuned from a published one", {}, ("adafactor", 0.0015)),
        ("google-t5/t5-small", {}, ("adafactor", 0.0015)),
        ("google-t5/t5-small", {"model.pretrained_rate": "1", "model.pretrained_optimizer": ""}, ("muon", 0.01)),
    ],
)
def test_a_start_gets_the_optimiser_and_the_rate_that_suit_its_weights(saved, write, start, flags, expected):
    tuned = write("tuned/system.json", "{}").parent
    write("tuned/target.tokenizer.json", "{}")
    start = str({"own": saved, "tuned from a published one": tuned}.get(start, start))
    flags = flags | {"data.path": "corpus", "model.pretrained": start, "lm.pretrained": start}
    setup = Setup.from_config(load_config("configs/sent.py:cpu", flags).config)
    for part in (SENT, LM):
        (recipe,) = setup.hyperparameters(part)
        assert (recipe.train.optimizer, pytest.approx(recipe.train.learning_rate)) == expected


def test_an_outside_model_scores_and_judges_anew_in_another_dtype(corpus, saved):
    def run(dtype):
        shop = checked("sent.py", corpus, others={"model.pretrained": str(saved), "train.dtype": dtype}, judge=saved)
        return measure_likelihood(shop, pretrained_baseline(shop, "mine"), shop.data.test["test"]), named_judge(
            shop
        ).content

    (exact, exact_judge), (rounded, rounded_judge) = run("float32"), run("bfloat16")
    assert exact["cxmi"] != rounded["cxmi"]
    assert exact_judge != rounded_judge
