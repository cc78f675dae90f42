import sys

import pytest

from jaxdocmt.commands import console


@pytest.mark.parametrize(
    ("unit", "done", "estimates"), [("line", 3, False), ("segment", 3, False), ("line", 5000, True), ("step", 3, True)]
)
def test_a_bar_gives_the_time_left_only_once_its_rate_means_something(unit, done, estimates, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with console.progress("Working", 9000, unit) as advance:
        advance(done)
    last = capsys.readouterr().err.rpartition("Working")[2]
    assert f"{done:,}/9,000" in last
    assert ("left" in last) == estimates


@pytest.mark.parametrize("resumed_at", [0, 500])
def test_training_s_time_left_counts_neither_compiling_nor_an_earlier_run(resumed_at, capsys, monkeypatch):
    now = 1000.0
    for clock in ("time.time", "tqdm.std.time"):
        monkeypatch.setattr(clock, lambda: now)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with console.progress("Training", resumed_at + 62, "step") as advance:
        for step, seconds in enumerate([5, 300, 1], start=resumed_at):
            now += seconds
            advance(step, "a note")
        assert "01:00 left" in capsys.readouterr().err.rpartition("Training")[2]
