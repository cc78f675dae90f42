import jax
import numpy as np

from jaxdocmt.runtime import tracing


def test_a_program_is_traced_once_for_each_setting_and_shape_and_again_if_its_file_is_damaged(tmp_path, monkeypatch):
    @tracing.traced_once(static=1)
    def scaled(factor, values):
        traces.append(factor)
        return factor * values["x"]

    def run(factor, length):  # A new jit remembers nothing, as a new process does not.
        return jax.jit(lambda values: scaled(factor, values))({"x": np.arange(length, dtype="f")}).tolist()

    traces = []
    monkeypatch.setattr(tracing, "_folder", lambda: tmp_path)
    assert [run(2, 2), run(2, 2), run(3, 2), run(2, 3)] == [[0, 2], [0, 2], [0, 3], [0, 2, 4]]
    assert traces == [2, 3, 2]
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert (run(2, 2), traces) == ([0, 2], [2, 3, 2, 2])
    monkeypatch.setattr(tracing, "_fingerprint", lambda: ["other code"])
    assert (run(2, 2), len(traces)) == ([0, 2], 5)
