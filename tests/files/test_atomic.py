import gzip

import pytest

from jaxdocmt.files.atomic import atomic_file, atomic_folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("out.txt", "old\n")
    with pytest.raises(ZeroDivisionError), atomic_file(path) as file:
        print("new", 1 / file.write(""), file=file)
    assert path.read_text() == "old\n"
    assert list(tmp_path.iterdir()) == [path]


def test_a_gz_name_is_compressed(tmp_path):
    with atomic_file(tmp_path / "out.GZ") as file:
        file.write("Grüße\n")
    assert gzip.decompress((tmp_path / "out.GZ").read_bytes()) == "Grüße\n".encode()


def test_a_folder_is_replaced_only_when_the_new_one_is_whole(write, tmp_path):
    old = write("system/old", "")
    with pytest.raises(FileNotFoundError), atomic_folder(old.parent) as draft:
        (draft / "missing").read_bytes()
    assert old.exists()
    with atomic_folder(old.parent) as draft:
        (draft / "new").touch()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "system"]
