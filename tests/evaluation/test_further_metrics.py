import json
import os
import statistics
import subprocess
import sys

import pytest
import sacrebleu

import jaxdocmt
from jaxdocmt.metrics.by_segment import find_metric
from jaxdocmt.metrics.comet_process import PYTHON_VARIABLE
from jaxdocmt.metrics.mbr import agreement
from jaxdocmt.systems.saving import save_system
from tests.helpers import ROOT, job, pairs, results

SOURCES, REFERENCES = ([*side] for side in zip(*pairs(12), strict=True))
HYPOTHESES, BASELINE = [x.replace("e", "i", 1) for x in REFERENCES], [x[:-9].rstrip() for x in REFERENCES]
COMET = ROOT / ".venv/comet/bin"
RANDOM_COMET = """
import sys, pathlib, pytorch_lightning, tokenizers, torch, transformers, yaml
from comet.models import RegressionMetric
folder = pathlib.Path(sys.argv[1])
specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
learner = tokenizers.SentencePieceUnigramTokenizer()
learner.train_from_iterator(sys.argv[2:], 80, special_tokens=specials, unk_token="<unk>", show_progress=False)
transformers.XLMRobertaTokenizerFast(tokenizer_object=learner._tokenizer).save_pretrained(folder / "encoder")
shape = dict(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, initializer_range=0.5)
transformers.XLMRobertaConfig(vocab_size=90, max_position_embeddings=514, **shape).save_pretrained(folder / "encoder")
torch.manual_seed(0)
model = RegressionMetric(pretrained_model=str(folder / "encoder"), hidden_sizes=[8], load_pretrained_weights=False)
(folder / "checkpoints").mkdir()
(folder / "hparams.yaml").write_text(yaml.dump(dict(model.hparams)))
state = dict(state_dict=model.state_dict(), hyper_parameters=dict(model.hparams))
torch.save(state | {"pytorch-lightning_version": pytorch_lightning.__version__}, folder / "checkpoints/model.ckpt")
"""


@jaxdocmt.register("test_sentence_chrf", version=1)
def sentence_chrf(sources, hypotheses, references):
    return [sacrebleu.sentence_chrf(x, [y]).score for x, y in zip(hypotheses, references, strict=True)]


@jaxdocmt.register("test_brevity", version=1)
def brevity(sources, hypotheses, references):
    return [len(source) - len(text) for source, text in zip(sources, hypotheses, strict=True)]


@pytest.fixture
def files(write):
    texts = {"source": SOURCES, "hyp": HYPOTHESES, "ref": REFERENCES, "baseline": BASELINE}
    return {name: write(name, "\n".join([*lines[:4], "", *lines[4:], ""])) for name, lines in texts.items()}


def evaluate(cli, files, *flags, **options):
    output = cli("evaluate", "--json", *(f"--{name}={path}" for name, path in files.items()), *flags, **options).out
    return output and json.loads(output)


def test_a_function_and_files_of_its_scores_give_the_same_mean_and_test(cli, files, write):
    scores = [brevity(SOURCES, texts, REFERENCES) for texts in (HYPOTHESES, BASELINE)]
    own = write("own.bleurt", "\ufeff" + "".join(f"{x} \r\n" for x in scores[0]))
    other = write("other.bleurt", "\n".join(map(str, [*scores[1][:4], 99, *scores[1][4:]])))  # With the blank line's.
    found = evaluate(cli, files, "--metric=test_brevity", f"--metric={own},{other}")
    assert found["test_brevity"] == found["bleurt"] == pytest.approx(statistics.mean(scores[0]))
    tests = found["against"]["baseline"]
    assert tests["test_brevity"] == tests["bleurt"]
    assert (tests["bleurt"]["baseline"], tests["bleurt"]["p_value"] < 0.01) == (
        pytest.approx(statistics.mean(scores[1])),
        True,
    )
    del files["source"]
    assert found["bleu"] == evaluate(cli, files)["bleu"]
    assert jaxdocmt.evaluate(HYPOTHESES, REFERENCES, source=SOURCES, metrics=[brevity])["brevity"] == found["bleurt"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\n" * 11, "11 scores for 12 segments"),
        ("score\n", "Line 1 of"),
        ("1\n0,5\n", "decimal point"),
        ("nan", "Line 1"),
    ],
)
def test_a_file_that_is_not_a_score_for_each_segment_is_refused(cli, files, write, content, message):
    del files["baseline"]
    evaluate(cli, files, f"--metric={write('scores', content)}", fails_with=message)


def test_a_missing_or_faulty_metric_is_named(cli, files, monkeypatch):
    evaluate(cli, files, "--metric=bleurt", fails_with="--metric is bleurt")
    evaluate(cli, files, f"--metric={files['hyp']}", fails_with="one for any --baseline")
    evaluate(cli, files | {"source": files["source"].with_suffix(".tmx")}, fails_with="Give the sources alone")
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    monkeypatch.setenv("PATH", "")
    evaluate(cli, files, "--metric=comet", fails_with="pipx install unbabel-comet")
    with pytest.raises(jaxdocmt.UserError, match="a finite number for each of its 12"):
        jaxdocmt.evaluate(HYPOTHESES, REFERENCES, metrics=[lambda *texts: 0.5])
    with pytest.raises(jaxdocmt.UserError, match="give --source"):
        jaxdocmt.evaluate(HYPOTHESES, REFERENCES, metrics=[lambda sources, *_: [*map(len, sources)]])
    with pytest.raises(jaxdocmt.UserError, match="must take three lists"):
        jaxdocmt.evaluate(HYPOTHESES, REFERENCES, metrics=[lambda hypotheses, references: []])


def test_minimum_bayes_risk_takes_a_registered_metric(saved):
    texts = [*HYPOTHESES[:3], *REFERENCES[:3], REFERENCES[0]]
    assert agreement(texts, "", find_metric("test_sentence_chrf")) == pytest.approx(agreement(texts))
    by_chrf, shortest = (
        jaxdocmt.load(saved, mbr_samples=8, mbr_metric=name, guard=False).translate([[x] for x in SOURCES])
        for name in ("chrf", "test_brevity")
    )
    assert sum(len(text) for (text,) in shortest) < sum(len(text) for (text,) in by_chrf)


def test_a_comet_checkpoint_is_known_by_its_content(write, monkeypatch):
    monkeypatch.setenv(PYTHON_VARIABLE, sys.executable)
    first, other, again = (find_metric(f"comet:{write('m.ckpt', x)}").signature for x in ("a", "bb", "a"))
    assert first == again != other


def test_a_saved_system_cannot_choose_a_checkpoint_to_unpickle(untrained, tmp_path):
    save_system(untrained.with_search(mbr_samples=4, mbr_metric="comet:someone/model"), tmp_path)
    with pytest.raises(jaxdocmt.UserError, match="If you trust that model"):
        jaxdocmt.load(tmp_path).translate([["It is old."]])
    assert jaxdocmt.load(tmp_path).score([["It is old."]], [["Es ist alt."]])


def test_a_run_s_table_takes_a_function_and_files_of_scores(cli, corpus, tmp_path, write):
    arguments = job(corpus, tmp_path, "doc2doc", data__metrics=f"test_brevity,{tmp_path}/{{system}}/{{set}}.mine")
    assert "Score " in cli(*arguments).err
    sources = (corpus / "test.en").read_text().splitlines()
    for name in ("sent", "doc2doc"):
        lines = (tmp_path / f"translations/{name}/test.de").read_text().split("\n")[:-1]
        write(f"{name}/test.mine", "\n".join(map(str, brevity(sources, lines, lines))))
    assert "test mine" in cli(*arguments).out
    found = results(tmp_path, "doc2doc")["test"]["test"]
    for scores in (found, found["intervals"], found["against"]["sent"]):
        assert scores["mine"] == scores["test_brevity"]
    (corpus / "test.de").write_text((corpus / "test.de").read_text().upper())
    assert "test mine" not in cli(*arguments).out
    for name in ("sent", "doc2doc"):
        (tmp_path / f"{name}/test.mine").touch()
    assert "test mine" in cli(*arguments).out
    for _ in range(2):  # The files score an earlier translation.
        assert "test mine" not in cli(*arguments, "--config.seed=1").out


@pytest.mark.slow
def test_comet_s_scores_are_its_own_command_s(cli, files, tmp_path, write, monkeypatch):
    if not (COMET / "comet-score").exists():
        pytest.skip("`make comet` has not been run")
    monkeypatch.delenv("PYTHONPATH")
    monkeypatch.delenv(PYTHON_VARIABLE, raising=False)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("PATH", str(COMET), prepend=os.pathsep)
    subprocess.run([COMET / "python", "-c", RANDOM_COMET, tmp_path, *SOURCES, *REFERENCES], check=True)
    model, texts = tmp_path / "checkpoints/model.ckpt", {"-s": SOURCES, "-t": HYPOTHESES, "-r": REFERENCES}
    flags = [word for flag, lines in texts.items() for word in (flag, write(flag[1], "\n".join(lines)))]
    subprocess.run(
        ["comet-score", "--gpus=0", f"--model={model}", f"--to_json={tmp_path}/own.json", *flags], check=True
    )
    (records,) = json.loads((tmp_path / "own.json").read_bytes()).values()
    expected, metric = [100 * record["COMET"] for record in records], find_metric(f"comet:{model}")
    assert statistics.stdev(expected) > 1  # The command rounds its model to float16, so they differ a little.
    assert metric.scores(SOURCES, HYPOTHESES, REFERENCES) == pytest.approx(expected, abs=0.05)
    assert evaluate(cli, files, f"--metric=comet:{model}")["comet"] == pytest.approx(
        statistics.mean(expected), abs=0.05
    )
    assert agreement([HYPOTHESES[0], REFERENCES[0]], SOURCES[0], metric)[0] == pytest.approx(expected[0], abs=0.05)
    evaluate(cli, files, f"--metric=comet:{write('a/b/empty.ckpt', '')}", fails_with="hparams.yaml file is missing")
    del files["source"]
    evaluate(cli, files, f"--metric=comet:{model}", fails_with="Give --source")
