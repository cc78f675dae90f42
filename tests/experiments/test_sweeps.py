import hashlib
import json
import statistics
import types

import jax
import numpy as np
import pytest
import sacrebleu
from scipy.stats import ttest_ind, ttest_rel

import jaxdocmt
from jaxdocmt.evaluation.significance import Resampled
from jaxdocmt.experiments import rows
from jaxdocmt.experiments.config import load_config
from jaxdocmt.experiments.store import Store
from jaxdocmt.experiments.sweeps import points_of, suffixes
from jaxdocmt.progress import no_progress
from tests.helpers import job, results, weights, write_corpus

LEARNING = {"train__steps": 30, "train__warmup_steps": 2, "train__learning_rate": 0.02}


@pytest.fixture
def suite(write):
    examples = [
        {"src": f"A _eos {x}", "dst": [f"C _eos {x}", f"C _eos {y}"], "true_ind": 0} for x, y in ("ab", "ba", "cd")
    ]
    return write("suite.json", json.dumps(examples))


def test_three_seeds_give_one_table_of_means_and_deviations(cli, corpus, suite, tmp_path):
    table = cli(*job(corpus, tmp_path / "all", "doc2doc", seed="0,1,2", data__suites=suite, **LEARNING)).out
    cli(*job(corpus, tmp_path / "one", seed=2, **LEARNING))
    assert weights(tmp_path / "all", "sent+seed=2") == weights(tmp_path / "one") != weights(tmp_path / "all")
    each = {
        name: [results(tmp_path / "all", name + end)["test"]["test"]["chrf"] for end in ("", "+seed=1", "+seed=2")]
        for name in ("sent", "doc2doc")
    }
    for scores in each.values():
        assert f"{statistics.mean(scores):.1f}±{statistics.stdev(scores):.1f}" in table
    assert "seed=" not in table
    means = results(tmp_path / "all", "doc2doc")["over_seeds"]
    test = means["test"]["test"]["against"]["sent"]["chrf"]
    assert test["difference"] == pytest.approx(statistics.mean(each["doc2doc"]) - statistics.mean(each["sent"]))
    assert "accuracy" in means["contrastive"]["suite"]["deviations"]
    cli("report", f"--workdir={tmp_path / 'all'}")
    (written,) = (tmp_path / "all/report").glob("scores*.md")
    assert ("±" in written.read_text(), "seed=" in written.read_text()) == (True, False)
    cli(*job(corpus, tmp_path / "all", data__suites=suite, **LEARNING))
    assert "doc2doc was compared with a sent that is no longer" in cli("report", f"--workdir={tmp_path / 'all'}").err


def test_with_no_noise_from_the_test_set_the_test_is_student_s():
    own, others = [31.0, 30.2, 30.9], [30.1, 29.5, 30.3, 29.9]
    test = Resampled.of_means(np.outer(own + others, np.ones(50))).test_over_seeds(3, (True, True))
    assert test["p_value"] == pytest.approx(ttest_ind(own, others).pvalue)
    paired = Resampled.of_means(np.outer(own + others[:3], np.ones(50))).test_over_seeds(3, (True, True), paired=True)
    assert paired["p_value"] == pytest.approx(ttest_rel(own, others[:3]).pvalue)


def test_two_sets_of_seeds_of_one_system_seldom_get_a_star_though_single_runs_do():
    rng, over_seeds, single = np.random.default_rng(0), [], []
    for _ in range(200):
        scores_KN = rng.normal(size=(6, 1)) + rng.normal(size=(6, 100))
        resamples_RK = scores_KN[:, rng.integers(100, size=(200, 100))].mean(axis=2).T
        resampled = Resampled(100, scores_KN.mean(axis=1), resamples_RK)
        over_seeds.append(resampled.test_over_seeds(3, (True, True))["p_value"] < 0.05)
        single.append(abs(np.diff(resampled.scores_K[:2])) > 2 * np.diff(resamples_RK[:, :2]).std())
    assert np.mean(over_seeds) < 0.08 < 0.5 < np.mean(single)


def test_a_swept_key_gives_a_row_for_each_value_of_the_systems_that_it_changes(cli, corpus, tmp_path):
    arguments = job(corpus, tmp_path, "doc2doc", context__max_sentences="2,3", seed="0,1", seeded_rows="sent")
    table = cli(*arguments).out
    names = ["doc2doc+max_sentences=2", "doc2doc+max_sentences=3", "sent", "sent+seed=1"]
    assert sorted(path.name for path in (tmp_path / "systems").iterdir()) == names
    assert [jaxdocmt.load(tmp_path / "systems" / name).max_sentences for name in names] == [2, 3, 1, 1]
    assert all(f"\n{name} " in table for name in names[:3])
    assert all((tmp_path / "checkpoints" / name).is_dir() for name in names)
    assert "to do" not in cli(*arguments, "--dry_run").out


def test_points_that_tie_on_the_first_seed_alone_keep_their_rows(corpus, tmp_path, monkeypatch):
    def build(run, part, label):
        train = run.setup.model_grid[0].train
        return types.SimpleNamespace(fingerprint=train.seed and train.patience)

    monkeypatch.setattr(rows, "build", build)
    for seeds, labels in (("0", ["sent"]), ("0,1", ["sent+patience=1", "sent+patience=2"])):
        sweep = {"data.path": str(corpus), "seed": seeds, "sweep": "train.patience", "train.patience": "1,2"}
        found = rows.make_rows(load_config("configs/sent.py", sweep), Store(tmp_path), None, no_progress)
        assert [row.label for row in found] == labels


def test_rows_with_other_test_sets_are_not_compared(cli, corpus, tmp_path):
    other = write_corpus(tmp_path / "other")
    (other / "test.de").write_text("Ja.\n" * 8)
    cli(*job(f"{corpus}|{other}", tmp_path, sweep="data.path"))
    found = [json.loads(path.read_bytes())["test"]["test"] for path in tmp_path.glob("systems/*/results.json")]
    assert (len(found), any("against" in scores for scores in found)) == (2, False)


@pytest.mark.parametrize(
    ("overrides", "names"),
    [
        ({"train.learning_rate": "0.1,0.2"}, [""]),
        (
            {"train.learning_rate": "0.1,0.2", "sweep": "train.learning_rate"},
            ["+learning_rate=0.1", "+learning_rate=0.2"],
        ),
        ({"model.size": "tiny,mini", "lm.size": ["tiny"]}, ["+size=tiny", "+size=mini"]),
        ({"model.local": [True, False]}, ["+local=True", "+local=False"]),
        ({"data.path": "a,b"}, [""]),
        ({"data.path": ["a/b", "a,b"], "sweep": "data.path"}, ["+path=1", "+path=2"]),
        ({"add": "|multilingual", "sweep": "add"}, ["+add=none", "+add=multilingual"]),
    ],
)
def test_which_lists_give_rows(overrides, names):
    assert suffixes(points_of(load_config("configs/sent.py", overrides).config)) == names


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed": "1,1"}, "a value twice"),
        ({"seed": "0,1", "model__ensemble": 2}, "Give seeds 2 apart"),
        ({"sweep": "train.stepz"}, "sweep names train.stepz"),
        ({"sweep": "learning_rate"}, "lm.learning_rate or train.learning_rate"),
        ({"seeded_rows": "snet"}, "systems are sent"),
        ({"model__size": "micro,huge"}, "model.size is 'huge'"),
        ({"data__metrics": "bleurt"}, "data.metrics has 'bleurt'"),
    ],
)
def test_a_mistake_in_any_row_is_found_before_training(cli, corpus, tmp_path, settings, message):
    cli(*job(corpus, tmp_path, **settings), fails_with=message)
    assert not [*tmp_path.glob("steps/model-*")]


def test_a_saved_system_says_how_it_was_made_and_its_config_makes_it_again(cli, corpus, tmp_path):
    cli(*job(corpus, tmp_path / "first", seed=3))
    made = results(tmp_path / "first")["provenance"]
    assert {
        "file": "corpus/train.de",
        "sha256": hashlib.sha256((corpus / "train.de").read_bytes()).hexdigest(),
    } in made["data"]
    assert made["versions"]["jax"] == jax.__version__
    jaxdocmt.run(f"configs/{made['config_name']}.py", tmp_path / "second", overrides=made["config"])
    assert weights(tmp_path / "second") == weights(tmp_path / "first")


def test_the_plain_translation_matches_the_test_files_line_for_line_and_an_edited_one_stays(cli, corpus, tmp_path):
    (corpus / "test.docids").unlink()
    for side in ("en", "de"):
        (corpus / f"test.{side}").write_text((corpus / f"test.{side}").read_text().replace("\n", "\n\n", 1))
    cli(*job(corpus, tmp_path))
    cli(*job(corpus, tmp_path, **LEARNING))
    plain = tmp_path / "translations/sent/test.de"
    lines, references = (path.read_text().split("\n")[:-1] for path in (plain, corpus / "test.de"))
    assert (len(lines), lines[1]) == (9, "")
    assert sacrebleu.corpus_chrf(lines, [references]).score == pytest.approx(results(tmp_path)["test"]["test"]["chrf"])
    plain.write_text("Mine.")
    assert "so it stays" in cli(*job(corpus, tmp_path)).err
    assert plain.read_text() == "Mine."
