import shutil
import subprocess

import polib
import pytest

from jaxdocmt.formats.choosing import parts_of
from jaxdocmt.formats.parts import Source
from jaxdocmt.text.markup.units import Units

HEADER = 'msgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset={}\\n"\n\n'
PLURAL = '#, c-format\nmsgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'


def messages(content):
    return polib.pofile(content.decode())


def require_valid(content):
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed")
    subprocess.run(
        ["msgfmt", "--check", "--use-fuzzy", "--output-file=-", "-"], input=content, capture_output=True, check=True
    )


def test_a_catalogue_in_the_source_language_serves_as_a_template(translate, real_data):
    path = real_data / "files/po/comments.en.po"
    output = translate(path, None)
    old, new = messages(path.read_bytes()), messages(output)
    assert (new.metadata["Language"], len(new)) == ("de", len(old))
    for before, after in zip(old, new, strict=True):
        assert (after.msgid, after.occurrences, after.flags) == (
            before.msgid,
            before.occurrences,
            ["fuzzy", *(x for x in before.flags if x != "fuzzy")],
        )
        assert (after.msgstr or after.msgstr_plural[1]).lower() == (before.msgid_plural or before.msgid).lower()
    require_valid(output)


def test_finished_entries_keep_their_bytes_and_serve_as_memory(translate):
    done = '# Checked.\nmsgctxt "menu"\nmsgid "Open"\nmsgstr "Öff"\n  "nen"\n\n'
    new = '#: a.c:1\nmsgid "Open"\nmsgstr ""\n\n#, fuzzy\n#| msgid "Shut"\nmsgid "Close\\n"\nmsgstr "Zu\\n"\n\n'
    output = translate(
        "a.po", (HEADER.format("de_AT", "ISO-8859-1") + done + new + '#~ msgid "Old"\n#~ msgstr ""\n').encode("latin-1")
    )
    assert done in output.decode()
    assert [(x.msgstr, x.fuzzy, x.tcomment) for x in messages(output)] == [
        ("Öffnen", False, "Checked."),
        ("Öffnen", True, ""),
        ("cLOSE\n", True, "Before: Zu\\n"),
        ("", False, ""),
    ]
    assert (translate.read, messages(output).metadata["Language"]) == (["Close"], "de_AT")
    require_valid(output)


@pytest.mark.parametrize(
    ("language", "read"),
    [("de", ["One file", "47 files"]), ("ru", ["21 files", "83 files", "47 files"]), ("ja", ["47 files"])],
)
def test_the_model_reads_a_count_for_each_plural_form_of_the_target(write, language, read):
    (part,) = parts_of(Source(write("a.pot", HEADER.format("", "CHARSET") + PLURAL), languages=("en", language)), "po")
    assert [Units(x.content).stripped[0].text for x in part.segments] == read
    output = part.write([x.content for x in part.segments]).encode()
    assert len(messages(output)[0].msgstr_plural) == len(read)
    require_valid(output)


def test_a_catalogue_for_another_language_is_left_and_a_finished_one_is_a_memory(translate, real_data):
    russian = real_data / "files/po/comments.ru.po"
    assert translate(russian, None) == russian.read_bytes()
    assert "is for ru" in translate.log
    assert translate("a.txt", "Metadata\n", f"--memory={real_data / 'files/po/comments.de.po'}") == b"Metadaten\n"


def test_a_catalogue_without_a_language_takes_its_folders_or_is_refused(translate):
    content = HEADER.format("", "UTF-8") + 'msgid "Open"\nmsgstr "Ouvrir"\n'
    assert translate("fr/LC_MESSAGES/a.po", content) == content.encode()
    translate("a.po", content, fails_with="names no Language")


def test_the_text_of_a_key_is_translated_and_rare_escapes_keep_their_spelling(translate):
    output = translate("a.po", HEADER.format("en", "UTF-8") + 'msgid "home.title"\nmsgstr "Welcome\\033"\n')
    assert b'msgid "home.title"\nmsgstr "wELCOME\\033"' in output


def test_a_broken_catalogue_is_told_its_line(translate):
    translate("a.po", 'msgid "a"\nmsgstr ""\n\nnonsense\n', fails_with="Line 4")
