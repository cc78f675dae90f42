import gzip
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.errors import UserError
from jaxdocmt.files import lines
from jaxdocmt.text.documents import group, read_rows

LINES = ["Grüße aus Köln.", "", "Zweite Zeile."]
TEXT = "".join(f"{line}\n" for line in LINES)
AS_SAVED = {
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "utf-16-be": b"\xfe\xff" + TEXT.encode("utf-16-be"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no last newline": TEXT.rstrip().encode(),
    "trailing spaces": TEXT.replace("\n", " \t\n").encode(),
    "decomposed": unicodedata.normalize("NFD", TEXT).encode(),
    "gzip": gzip.compress(TEXT.encode("utf-8-sig")),
}


@pytest.mark.parametrize("kind", AS_SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(write, kind):
    assert [*map(lines.clean, lines.read_lines(write("text", AS_SAVED[kind])))] == LINES


def test_other_controls_and_separators_are_text(write):
    line = "a\u2028b\u2029c\x85d\x0ce\x00f\x0bg\x1ch\ri"
    assert list(lines.read_lines(write("text", f"first\n{line}\n"))) == ["first", line]


@given(st.lists(st.text("a\r\n", max_size=4), max_size=6))
def test_lines_do_not_depend_on_how_the_bytes_arrive(pieces):
    in_pieces, at_once = lines.Saved(), lines.Saved()
    assert [*lines._split(pieces, in_pieces, 99)] == [*lines._split(["".join(pieces)], at_once, 99)]
    assert in_pieces.newline == at_once.newline


def test_another_encoding_needs_its_flag(write):
    path = write("text", ("plain\n" + TEXT).encode("cp1252"))
    with pytest.raises(UserError, match=r"(?s)line 2.*--encoding"):
        list(lines.read_lines(path))
    assert list(lines.read_lines(path, "cp1252"))[1:] == LINES


def test_a_bom_outranks_the_flag(write):
    assert list(lines.read_lines(write("text", AS_SAVED["bom"]), "cp1252")) == LINES


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_named(write, encoding):
    with pytest.raises(UserError, match=f"--encoding={encoding}"):
        list(lines.read_lines(write("text", TEXT), encoding))


def test_a_cut_off_gzip_file_is_refused(write):
    with pytest.raises(UserError, match="damaged gzip"):
        list(lines.read_lines(write("text.gz", AS_SAVED["gzip"][:-6])))


def test_the_limit_on_a_line_is_exact(write):
    longest = "ü" * (lines.MAX_LINE_BYTES // 2)
    assert list(lines.read_lines(write("fits", f"{longest}\r\n"))) == [longest]
    with pytest.raises(UserError, match=r"Line 2 .* 100,000 bytes"):
        list(lines.read_lines(write("over", f"a\n{longest}a\n")))


def test_an_endless_line_is_refused_before_its_end():
    with pytest.raises(UserError, match="limit"):
        list(lines.read_lines(lines.Path("/dev/zero")))


def test_unequal_files_are_reported_with_both_counts(write):
    with pytest.raises(UserError, match=r"a has 2 lines but .*b has 5"):
        list(read_rows([write("a", "1\n2\n"), write("b", "1\n2\n3\n4\n5\n")]))


def test_ids_and_blank_lines_both_part_documents(write):
    rows = read_rows([write("text", "a\nb\n \nc\nd\n")], write("ids", "x\nx \nx\nx\ny\n"))
    assert [[row.texts[0] for row in document] for document in group(rows)] == [["a", "b", " "], ["c"], ["d"]]
