import sys
from types import SimpleNamespace

import pytest

from jaxdocmt.commands import console


@pytest.fixture
def clock(monkeypatch):
    """It moves only when a test moves it."""
    clock = SimpleNamespace(now=1000.0)
    for name in ("time.time", "tqdm.std.time"):
        monkeypatch.setattr(name, lambda: clock.now)
    return clock


def last_bar(capsys):
    return capsys.readouterr().err.rpartition("Working")[2]


@pytest.mark.parametrize(
    ("unit", "done", "estimates"), [("line", 3, False), ("segment", 3, False), ("line", 5000, True), ("step", 3, True)]
)
def test_a_bar_gives_the_time_left_only_while_its_rate_means_something(
    unit, done, estimates, clock, capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with console.progress("Working", 9000, unit) as advance:
        for count in (1, 2, done):
            clock.now += 1
            advance(count)
        running = last_bar(capsys)
    stopped_early = last_bar(capsys)
    assert all(f"{done:,}/9,000" in bar for bar in (running, stopped_early))
    assert ("left" in running, "left" in stopped_early) == (estimates, False)


@pytest.mark.parametrize("resumed_at", [0, 500])
def test_training_s_time_left_counts_neither_compiling_nor_an_earlier_run(resumed_at, clock, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with console.progress("Working", resumed_at + 62, "step") as advance:
        for step, seconds in enumerate([5, 300, 1], start=resumed_at):
            clock.now += seconds
            advance(step, "a note")
        assert "01:00 left" in last_bar(capsys)
