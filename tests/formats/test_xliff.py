import json
from xml.etree import ElementTree

import pytest

from jaxdocmt.commands import translate as command
from jaxdocmt.text.languages import LanguageNeeded

NEW = '<target state="needs-review-translation">'
TOOLS = 'xmlns:sdl="http://sdl.com/FileTypes/SdlXliff/1.0" xmlns:mq="MQXliff"'


def file(*units, language="de"):
    body = "".join(f"<trans-unit {unit}</trans-unit>" for unit in units)
    return f'<file source-language="en" target-language="{language}"><body>{body}</body></file>'


def xliff_1(*files):
    return f'<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" {TOOLS} version="1.2">{"".join(files)}</xliff>'


def xliff_2(unit):
    opening = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="en" trgLang="de">'
    return f'{opening}<file id="f"><unit id="u">{unit}</unit></file></xliff>'


def same(output, expected):
    return ElementTree.canonicalize(output.decode()) == ElementTree.canonicalize(expected)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("", f"{NEW}oPEN</target>"),
        ('<target state="final"/>', f"{NEW}oPEN</target>"),
        ('<target state="new">Open</target>', f"{NEW}oPEN</target>"),
        ('<target state="needs-translation" state-qualifier="fuzzy-match">Zu</target>', f"{NEW}oPEN</target>"),
        ('<target state="new">TODO</target>', f"{NEW}oPEN</target>"),
        ('<target state="needs-adaptation">Auf</target>', None),
        ("<target>Open</target>", None),
    ],
)
def test_version_1_by_state(translate, target, expected):
    source, expected = (xliff_1(file(f'id="1"><source>Open</source>{x}')) for x in (target, expected or target))
    assert same(translate("a.xlf", source), expected)


@pytest.mark.parametrize("state", ["", 'state="initial" subState="app:waiting"'])
def test_version_2_gets_its_state_and_its_sources_white_space_rule(translate, state):
    source = '<source xml:space="preserve">Open</source>'
    expected = xliff_2(f'<segment state="translated">{source}<target xml:space="preserve">oPEN</target></segment>')
    assert same(translate("a.xlf", xliff_2(f"<segment {state}>{source}</segment>")), expected)


@pytest.mark.parametrize(
    "texts",
    [
        ['Ask <sm id="m" translate="no"/>Blue <pc id="1">Sky</pc><em startRef="m"/> now'],
        ['Ask <pc id="1"><sm id="m" translate="no"/>Blue</pc> Sky<em startRef="m"/> now'],
        ['Ask <sm id="m" translate="no"/>Blue', 'Sky<em startRef="m"/> now'],
    ],
)
def test_a_span_that_is_not_to_be_translated_keeps_its_words(translate, texts):
    output = translate("a.xlf", xliff_2("".join(f"<segment><source>{x}</source></segment>" for x in texts)))
    targets = ElementTree.fromstring(output).iterfind(".//{*}target")
    assert " ".join("".join(x.itertext()) for x in targets) == "aSK Blue Sky NOW"


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ('<x id="START_LINK_1" ctype="x-a"/>', '<x id="CLOSE_LINK" ctype="x-a"/>'),
        ('<x id="START_TAG_MY_BUTTON"/>', '<x id="CLOSE_TAG_MY_BUTTON"/>'),
        ('<ph id="1">&lt;a href="x"&gt;</ph>', '<ph id="2">&lt;/a&gt;</ph>'),
        ('<x id="1" equiv-text="&lt;b&gt;"/>', '<x id="2" equiv-text="&lt;/b&gt;"/>'),
    ],
)
def test_standalone_codes_that_are_a_pair_of_tags_hold_their_words(translate, opening, closing):
    source = f'id="1"><source>Click {opening}here{closing} now <ph id="3">&lt;name&gt;</ph></source>'
    output = translate("a.xlf", xliff_1(file(source)), model=lambda text: " ".join(text.split()[::-1]))
    target = f'{NEW}<ph id="3">&lt;name&gt;</ph> now {opening}here{closing} Click</target>'
    assert same(output, xliff_1(file(source + target)))


def test_standalone_codes_of_version_2_are_paired_by_their_original_data(translate):
    data = '<originalData><data id="a">&lt;b&gt;</data><data id="b">&lt;/b&gt;</data></originalData>'
    held = '<ph id="1" dataRef="a"/>here<ph id="2" dataRef="b"/>'
    source = f"<source>Click {held} now please</source>"
    output = translate(
        "a.xlf", xliff_2(f"{data}<segment>{source}</segment>"), model=lambda text: " ".join(text.split()[::-1])
    )
    target = f"<target>please now {held} Click</target>"
    assert same(output, xliff_2(f'{data}<segment state="translated">{source}{target}</segment>'))


def test_an_approved_translation_is_reused_with_the_units_own_tags(translate):
    approved = 'id="2" approved="yes"><source>Pay <x id="7"/></source><target><x id="7"/> zahlen</target>'
    draft = 'id="3"><source>Go</source><target>Los</target>'
    units = ['id="1"><source>Pay <x id="1"/></source>', approved, draft, 'id="4"><source>Go</source>']
    expected = [f'{units[0]}{NEW}<x id="1"/> zahlen</target>', approved, draft, f"{units[3]}{NEW}gO</target>"]
    assert same(translate("a.xlf", xliff_1(file(*units))), xliff_1(file(*expected)))


def test_the_locks_and_statuses_of_trados_and_memoq(translate):
    def units(text, definition, status, target):
        marks = '<mrk mtype="seg" mid="1_x0020_a">{}</mrk><mrk mtype="seg" mid="2">{}</mrk>'
        trados = (
            f'id="1"><source/><seg-source>{marks.format("One", "Two")}</seg-source>'
            f"<target>{marks.format(text, '')}</target>"
            f'<sdl:seg-defs><sdl:seg id="1 a" {definition}/><sdl:seg id="2" locked="true"/></sdl:seg-defs>'
        )
        locked = 'id="3" mq:locked="locked"><source>Ten</source>'
        return xliff_1(file(trados, f'id="2" mq:status="{status}"><source>Six</source>{target}', locked))

    expected = units(
        "oNE", 'conf="Draft" origin="mt" origin-system="jaxdocmt"', "MachineTranslated", f"{NEW}sIX</target>"
    )
    assert same(translate("a.sdlxliff", units("", 'percent="70"', "NotStarted", "")), expected)


def test_of_several_files_only_those_in_the_models_language_are_filled(translate):
    unit = 'id="1"><source>Go</source>'
    output = translate("a.xlf", xliff_1(file(unit, language="fr"), file(unit)))
    assert same(output, xliff_1(file(unit, language="fr"), file(f"{unit}{NEW}gO</target>")))
    assert "in fr is left as it is" in translate.log


@pytest.mark.parametrize(("flags", "languages"), [([], ("en", "de-AT")), (["--target_lang=ro"], ("en", "ro"))])
def test_the_declared_languages_stand_in_for_missing_flags(translate, monkeypatch, flags, languages):
    system, asked = command.open_system(), []

    def open_system(options, *_):
        if not (options.source_lang and options.target_lang):
            raise LanguageNeeded("This model needs its languages.")
        asked.append((options.source_lang, options.target_lang))
        return system

    monkeypatch.setattr(command, "open_system", open_system)
    translate("a.xlf", xliff_1(file('id="1"><source>Go</source>', language="de-AT")), *flags)
    assert asked == [languages]
    translate("a.txt", "Go", fails_with="needs its languages")


def test_targets_that_are_there_already_are_checked(translate, tmp_path):
    source = xliff_1(file('id="1"><source>It has 12 rooms.</source><target>Es hat 21 Zimmer.</target>'))
    translate("a.xlf", source, f"--check={tmp_path / 'risks'}")
    assert "changed_numbers" in json.loads((tmp_path / "risks").read_text())["flags"]
