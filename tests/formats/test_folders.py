import os

import pytest

NOT_PROSE = {
    "tool.py": b"print(name)\n",
    "theme/site.css": b"p { color: black; }\n",
    "app.js": b"return message;\n",
    "guide.rst": b".. note::\n\n   Mind the step.\n",
    "page.mdx": b'import Card from "./card"\n',
    "Makefile": b"all:\n\techo done\n",
    "CMakeLists.txt": b"project(the demo)\n",
    "requirements-dev.txt": b"requests\n",
    "deploy": b"#!/bin/sh\necho done\n",
    "count.pl": b"print $total;\n",
}
ALSO_COPIED = {
    "photo.png": b"\x89PNG\r\n\x1a\n\0\xff",
    "logs.tar.gz": b"\x1f\x8b not unpacked",
    "prices.csv": b"id,name\n1,Blue cup\n",
    "sitemap.xml": b"<urlset><url>Some page</url></urlset>",
    "events.jsonl": b'{"level": "Bad news"}\n',
    "data.unknown": b"Some words\n",
    ".config/notes.md": b"Some words\n",
} | dict.fromkeys(["LICENSE.txt", "lib/licence.md", "LICENSE-MIT.txt", "NOTICE.txt", "LICENSES/MIT.txt"], b"As is.")


def contents(folder):
    return {x.relative_to(folder).as_posix(): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


@pytest.fixture
def folder(write, tmp_path):
    write("in/a.txt", "One.\n")
    return tmp_path / "in"


def test_prose_is_translated_and_all_else_is_copied(translate, write, folder, tmp_path):
    prose = {"deep/b.md": b"# Two\n", "news.en": b"Three.\n", "empty.txt": b""}
    for name, content in (NOT_PROSE | ALSO_COPIED | prose | {".git/HEAD": b"ref"}).items():
        write(f"in/{name}", content)
    (folder / "deploy").chmod(0o555)
    (folder / "nothing").mkdir()
    for _ in range(2):
        translate(folder, None)
    translated = {name: text.swapcase() for name, text in (prose | {"a.txt": b"One.\n"}).items()}
    assert contents(tmp_path / "output") == NOT_PROSE | ALSO_COPIED | translated
    assert os.access(tmp_path / "output/deploy", os.X_OK)
    assert (tmp_path / "output/nothing").is_dir()
    assert "Translated: 4 files (a.txt, deep/b.md, empty.txt, news.en)." in translate.log
    assert "Copied unchanged: 22 files (.config/notes.md, " in translate.log


def test_the_record_of_an_earlier_output_is_no_input(translate, write, folder, tmp_path):
    write("in/.jaxdocmt-output", "0123\n")
    translate(folder, None)
    assert contents(tmp_path / "output") == {"a.txt": b"oNE.\n"}


@pytest.mark.parametrize("name", NOT_PROSE)
def test_a_lone_file_that_is_no_prose_is_refused(translate, name):
    assert translate(name, NOT_PROSE[name], fails_with="give --format") is None


def test_a_format_that_is_asked_for_spares_a_folders_code(translate, write, folder, tmp_path):
    for name in ("notes.draft", "tool.py"):
        write(f"in/{name}", "Some\nwords\n")
    translate(folder, None, "--format=prose")
    expected = {"a.txt": b"oNE.\n", "notes.draft": b"sOME WORDS\n", "tool.py": b"Some\nwords\n"}
    assert contents(tmp_path / "output") == expected


def test_a_copy_replaces_an_older_file_but_not_a_newer_one(translate, write, folder, tmp_path):
    for name, seconds in {"in/a.css": 2, "output/a.css": 1, "in/b.png": 2, "output/b.png": 3}.items():
        os.utime(write(name, name), (seconds, seconds))
    translate(folder, None)
    assert contents(tmp_path / "output") == {"a.txt": b"oNE.\n", "a.css": b"in/a.css", "b.png": b"output/b.png"}
    assert "b.png, which is newer" in translate.log


def test_one_bad_file_does_not_stop_the_rest(translate, write, folder, tmp_path):
    write("in/0.xlf", "<")
    translate(folder, None, fails_with="1 of 2 files were left out (0.xlf)")
    assert contents(tmp_path / "output") == {"a.txt": b"oNE.\n"}


def test_a_warning_names_its_file(translate, write, folder):
    path = write("in/b.srt", "1\n00:00:01,000 --> 00:00:02,000\n" + "Many words " * 9)
    translate(folder, None)
    assert f"Warning: {path}: Cues that do not fit" in translate.log


def test_linked_folders_are_followed_and_loops_are_named(translate, write, folder, tmp_path):
    write("elsewhere/b.txt", "Two.\n")
    for name, target in {"more": "../elsewhere", "up": "..", "more/back": "../in", "gone": "x", "self": "self"}.items():
        (folder / name).symlink_to(target)
    translate(folder, None)
    assert contents(tmp_path / "output") == {"a.txt": b"oNE.\n", "more/b.txt": b"tWO.\n"}
    for name in ("up", "more/back", "gone", "self"):
        assert f"Leaving out {folder / name}: " in translate.log


def test_an_output_inside_the_input_replaces_only_what_was_written_there(translate, write, folder):
    for language in ("de", "de", "fr"):
        translate(folder, None, f"--output={folder / language}")
    assert [x for x in sorted(contents(folder)) if x.endswith(".txt")] == ["a.txt", "de/a.txt", "fr/a.txt"]
    for name in ("de", "old"):
        mine = write(f"in/{name}/a.txt", "Mine.\n")
        translate(folder, None, f"--output={folder / name}", fails_with=f"would replace {mine}")
        assert mine.read_text() == "Mine.\n"


@pytest.mark.parametrize(
    ("link", "target", "message"),
    [
        (os.symlink, "in/a.txt", "would replace the input"),
        (os.link, "in/a.txt", "would replace the input"),
        (os.symlink, "diary.txt", "outside --output"),
    ],
)
def test_nothing_is_written_through_a_link_in_the_output(translate, write, folder, tmp_path, link, target, message):
    write("diary.txt", "One.\n")
    (tmp_path / "output").mkdir()
    link(tmp_path / target, tmp_path / "output/a.txt")
    translate(folder, None, fails_with=message)
    assert (tmp_path / target).read_text() == "One.\n"


def test_a_read_only_file_or_the_models_stops_the_run_before_it_writes(translate, write, folder, tmp_path):
    write("in/system.json", "{}")
    kept = write("output/system.json", "Mine.")
    translate(folder, None, f"--model={kept.parent}", fails_with="a file of the model")
    kept.chmod(0o444)
    translate(folder, None, fails_with="read-only")
    assert contents(kept.parent) == {"system.json": b"Mine."}
