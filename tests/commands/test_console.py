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
