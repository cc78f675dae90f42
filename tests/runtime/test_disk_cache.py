import jax
import numpy as np
import pytest

from jaxdocmt.runtime import disk_cache
from jaxdocmt.runtime.kept_programs import KeptProgram


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "folder", lambda: tmp_path)


def test_arrays_come_back_mapped_and_aligned():
    value = {"a": np.arange(3, dtype="i1"), "b": [np.eye(5), np.zeros(0)], "c": "text"}
    disk_cache.kept("kind", "name", lambda: value)
    found = disk_cache.kept("kind", "name", pytest.fail)
    np.testing.assert_equal(found, value)
    assert (found["b"][0].ctypes.data % 64, found["b"][0].flags.writeable) == (0, False)


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-1], lambda x: b"\1" + x[1:], lambda x: x + b"\0"])
def test_a_damaged_entry_is_made_again(tmp_path, damage):
    disk_cache.kept("kind", "name", lambda: np.zeros(100))
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert [disk_cache.kept("kind", "name", lambda x=x: x) for x in (1, 2)] == [1, 1]


def test_an_entry_of_another_name_version_code_or_machine_is_not_used(tmp_path, monkeypatch):
    disk_cache.kept("kind", "one", lambda: 1)
    (one,) = tmp_path.iterdir()
    disk_cache.kept("kind", "other", lambda: 2)
    (other,) = set(tmp_path.iterdir()) - {one}
    other.replace(one)
    assert disk_cache.kept("kind", "one", lambda: 3) == 3
    assert disk_cache.kept("kind", "one", lambda: 4, version=2) == 4
    monkeypatch.setattr(disk_cache, "_code", lambda: "other code")
    assert (disk_cache.kept("kind", "one", lambda: 5, version=2), [*tmp_path.iterdir()]) == (5, [one])
    monkeypatch.setattr(disk_cache, "_machine", lambda: "other machine")
    assert disk_cache.kept("kind", "one", lambda: 6, version=2) == 6


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    tmp_path.rmdir()
    assert [disk_cache.kept("kind", "name", lambda x=x: x) for x in (1, 2)] == [1, 2]


def test_a_kept_programs_result_can_go_into_a_loop():
    def doubled(x):
        return 2 * x

    start = KeptProgram(doubled, static=0)(np.ones(3, "f"))
    assert jax.jit(lambda x: jax.lax.fori_loop(0, 2, lambda _, y: y + 1, x))(start).tolist() == [4, 4, 4]


def test_a_program_is_traced_once_for_each_setting_and_shape_and_again_if_its_file_is_gone(tmp_path):
    def run(factor, length):  # A new function is remembered by nothing, as in a new process.
        def scaled(factor, values):
            traces.append(factor)
            return jax.numpy.sort(factor * values["x"])

        return KeptProgram(scaled, static=1)(factor, {"x": np.arange(length, dtype="f")}).tolist()

    traces = []
    assert [run(2, 2), run(2, 2), run(3, 2), run(2, 3)] == [[0, 2], [0, 2], [0, 3], [0, 2, 4]]
    assert traces == [2, 3, 2]
    for path in tmp_path.iterdir():
        path.unlink()
    assert (run(2, 2), run(2, 2), traces) == ([0, 2], [0, 2], [2, 3, 2, 2])
