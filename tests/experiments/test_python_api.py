import contextlib
from pathlib import Path

import pytest

import jaxdocmt
from jaxdocmt.experiments import parts, setups
from jaxdocmt.experiments.config import load_config
from tests.helpers import job, results


def test_run_returns_what_the_command_saves_and_shares_its_steps(cli, corpus, tmp_path, capsys):
    @contextlib.contextmanager
    def progress(label, total, unit):
        yield lambda done, note="": seen.append((label, done, total))

    seen, overrides = [], dict(flag.removeprefix("--config.").split("=", 1) for flag in job(corpus, tmp_path)[2:])
    found = jaxdocmt.run("configs/sent.py:demo", workdir=str(tmp_path), overrides=overrides, progress=progress)
    assert found == {"sent": results(tmp_path)}
    assert ("Training sent", 6, 6) in seen
    assert not capsys.readouterr().out

    steps = {*tmp_path.glob("steps/*")}
    cli(*job(corpus, tmp_path))
    config = setups.load("demo")
    config.system = parts.model(context=parts.sentence())
    found["sent"]["provenance"]["config_name"] = "system"
    assert jaxdocmt.run(config, tmp_path, name="mine", overrides=overrides) == {"mine": found["sent"]}
    assert {*tmp_path.glob("steps/*")} == steps
    assert config.train.steps == 1000


def test_an_override_is_a_python_value_or_a_list_of_them():
    overrides = {"train.steps": [100, 200], "data.path": [Path("a"), "b"], "train.remat": True, "model.dropout": 0}
    config = load_config(Path("configs/sent.py"), overrides).config
    assert [config[key] for key in overrides] == [(100, 200), "a, b", True, (0.0,)]


@pytest.mark.parametrize(
    ("config", "overrides", "message"),
    [
        ("configs/sent.py", {"train.step": 5}, "train.steps"),
        ("configs/sent.py", {"train.steps": 2.5}, "a whole number"),
        ("configs/sent.py", {"data.path": None}, "is None"),
        ("configs/sent.py", {"train": {"steps": 5}}, "no key train"),
        ({"seed": 1}, {}, "or a ConfigDict"),
        (setups.load("demo"), {}, "names no system"),
    ],
)
def test_run_refuses_a_bad_config_before_it_writes(config, overrides, message, tmp_path):
    with pytest.raises(jaxdocmt.UserError, match=message):
        jaxdocmt.run(config, tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()
