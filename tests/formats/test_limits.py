import gzip

import pytest

from jaxdocmt.errors import UserError
from jaxdocmt.files.lines import read_lines, read_text

CUE = "1\n00:00:01,000 --> 00:00:02,000\n"


@pytest.mark.parametrize(
    ("suffix", "megabytes"),
    [("md", 10), ("srt", 10), ("vtt", 10), ("csv", 10), ("sgm", 100), ("xlf", 100), ("xml", 100)],
)
def test_a_file_that_is_read_whole_is_refused_past_its_size_however_small_it_zips(translate, suffix, megabytes):
    content = gzip.compress(b"We are up\n" * 100_000) * (megabytes + 1)
    translate(f"a.{suffix}.gz", content, fails_with=f"larger than {megabytes} MB")


def test_too_many_lines_are_refused(translate):
    translate("a.md", "\n" * 500_001, fails_with="Line 500,001")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["We are here.\nGo.\n", "Мы уже здесь.\r\n", "Hi"])
def test_utf16_without_its_mark_is_refused_with_the_flag_that_reads_it(write, text, encoding):
    path = write("a.txt", text.encode(encoding))
    for read in (read_text, read_lines):
        with pytest.raises(UserError, match=f"--encoding={encoding}"):
            [*read(path)]
    assert read_text(path, encoding) == text


@pytest.mark.parametrize("text", ["a\0b\n", "\0\n", "\0\0\0\0\n", "We are\0\n", "1\t2\t3\t4\n"])
def test_a_nul_in_an_ordinary_line_is_text(write, text):
    assert read_text(write("a.txt", text)) == text
