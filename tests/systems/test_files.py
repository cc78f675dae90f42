"""`translate_file`, which the command calls too."""

from pathlib import Path

import pytest

import jaxdocmt
from tests.helpers import replace_search


@pytest.fixture
def system(saved, monkeypatch):
    system = jaxdocmt.load(saved, guard=False)
    encode, decode = system.source_vocabulary.encode, system.source_vocabulary.decode
    replace_search(monkeypatch, lambda x: [[encode(decode(ids).replace("X", "").title() + "!") for ids in x.sources]])
    return system


def test_a_file_is_translated_in_its_format_and_its_warnings_are_returned(system, write, tmp_path):
    path = write("a.md", "# hi\n\nsee {name}\n")
    summary = system.translate_file(str(path), tmp_path / "out.md")
    assert (tmp_path / "out.md").read_text() == "# Hi!\n\nSee ! {name}\n"
    assert summary.translated == [path]
    assert summary.warnings[path][0].startswith("On line 3, the place of a tag")


def test_a_folders_summary_says_what_became_of_each_file(system, write, tmp_path):
    for name, content in {
        "a.txt": "one\n",
        "b.txt": b"\xff\n",
        "c/d.txt": "two\n",
        "e.py": "f = 1\n",
        "g.txt": "",
    }.items():
        write(f"in/{name}", content)
    write("out/a.txt", "An earlier translation.\n")
    summary = system.translate_file(tmp_path / "in", tmp_path / "out")
    assert sorted(map(str, summary.translated)) == ["a.txt", "c/d.txt", "g.txt"]
    assert (summary.copied, [*summary.failed], summary.replaced) == ([Path("e.py")], [Path("b.txt")], [Path("a.txt")])
    assert [(tmp_path / "out" / x).read_text() for x in ("a.txt", "c/d.txt", "g.txt")] == ["One!\n", "Two!\n", ""]


def test_neither_the_input_nor_the_model_is_written_over(system, saved, write):
    path = write("a.txt", "one\n")
    for output in (path, saved / "system.json"):
        with pytest.raises(jaxdocmt.UserError, match="would replace"):
            system.translate_file(path, output)


def test_a_text_that_the_system_refuses_fails_only_its_own_file(system, write, tmp_path, monkeypatch):
    def search(prompt):
        if system.source_vocabulary.decode(prompt.sources[0]) == "three":
            raise jaxdocmt.UserError("Not three.")
        return [prompt.sources]

    replace_search(monkeypatch, search)
    for word in ("one", "three", "two"):
        write(f"in/{word}.txt", f"{word}\n")
    summary = system.translate_file(tmp_path / "in", tmp_path / "out")
    assert (summary.translated, summary.failed) == (
        [Path("one.txt"), Path("two.txt")],
        {Path("three.txt"): "Not three."},
    )


def test_an_output_with_a_last_slash_is_a_folder(system, saved, cli, write, tmp_path):
    system.translate_file(write("a.txt", "one\n"), f"{tmp_path}/python/")
    cli("translate", f"--model={saved}", "--noguard", f"--input={tmp_path}/a.txt", f"--output={tmp_path}/command/")
    assert [(tmp_path / x / "a.txt").read_text() for x in ("python", "command")] == ["One!\n"] * 2


@pytest.mark.parametrize("option", [{"beam_size": 2.5}, {"guard": "no"}, {"temperature": "x"}, {"target_lang": 3}])
def test_an_option_of_the_wrong_type_is_refused(saved, option):
    with pytest.raises(jaxdocmt.UserError, match="wrong type"):
        jaxdocmt.load(saved, **option)
