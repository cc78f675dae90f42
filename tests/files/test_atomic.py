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


def test_a_users_hidden_folders_are_not_taken_for_drafts(write, tmp_path):
    mine = [write(f".study.{suffix}/notes.txt", "Mine.") for suffix in ("old", "partial")]
    for _ in range(2):
        with atomic_folder(tmp_path / "study"):
            pass
    assert [path.read_text() for path in mine] == ["Mine."] * 2


def test_the_longest_names_can_be_written(tmp_path):
    with atomic_folder(tmp_path / ("文" * 85)) as draft, atomic_file(draft / ("文" * 84 + ".md")) as file:
        file.write("Text")
    assert (tmp_path / ("文" * 85) / ("文" * 84 + ".md")).read_text() == "Text"
