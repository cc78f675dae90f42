import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdocmt.formats.resegmentation import spread
from jaxdocmt.text.markup.marks import plain

VTT = """\
WEBVTT - title
Kind: captions

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.000 line:0
<v Ann>Tom &amp; I</v>

NOTE kept
as it is

00:03.000 --> 00:04.000
<v Ann>are <c.loud>here</c> now.</v>"""


def srt(*texts):
    return "\n".join(f"{n}\n00:00:{n:02},000 --> 00:00:{n:02},900\n{text}\n" for n, text in enumerate(texts, start=1))


def test_a_sentence_goes_on_after_a_decomposed_accent(translate):
    translate("a.srt", srt("In the cafe\u0301", "I sat."))
    assert translate.read == ["In the café I sat."]


def test_a_sentence_over_several_cues_is_translated_whole(translate):
    source = srt("<i>This one runs...</i>", "<i>...over two cues.</i>", "{\\an8}- Yes?\n- <b>No!</b>", "♪ La la ♪", "♪")
    expected = srt(
        "<i>tHIS ONE RUNS...</i>", "<i>...OVER TWO CUES.</i>", "{\\an8}- yES?\n- <b>nO!</b>", "♪ lA LA ♪", "♪"
    )
    assert translate("a.srt", source).decode() == expected
    assert translate.read == ["This one runs over two cues.", "Yes?", "No!", "La la"]


def test_a_song_and_a_caption_do_not_run_into_speech(translate):
    translate("a.srt", srt("♪ We sing ♪", "♪ all day ♪", "I came.", '"Years later"\nIt is time.'))
    assert translate.read == ["We sing", "all day", "I came.", '"Years later"', "It is time."]


@pytest.mark.parametrize(
    ("cues", "read"),
    [
        (["[door slams]", "and so we left."], ["door slams", "and so we left."]),
        (["We left", "(dog barks)", "<i>[ far\naway ]</i>"], ["We left", "dog barks", "far away"]),
        (["- [sighs] We went", "home. (laughs)"], ["sighs", "We went home.", "laughs"]),
        (["[wind]\nwe went (all)", "home"], ["wind", "we went (all) home"]),
        (["♪ Row the boat\n♪ down the stream", "# and on #"], ["Row the boat", "down the stream", "and on"]),
    ],
)
def test_a_caption_or_a_sung_line_is_translated_alone(translate, cues, read):
    output = translate("a.srt", srt(*cues)).decode()
    assert translate.read == read
    assert output == srt(*cues).swapcase().replace("FAR\nAWAY", "FAR AWAY").replace("I>", "i>")


@pytest.mark.parametrize("form", ["{}: ", "- {}: ", "<b>{}:</b> ", ">> {}: "])
@pytest.mark.parametrize("names", [("Ada Byron", "Émile de Witt"), ("ADA", "MAN 2 (V.O.)"), ("Ada", "Dr. Lee")])
def test_a_speakers_name_stays_in_its_cue_and_ends_anothers_sentence(translate, form, names):
    labels, words = [form.format(names[x]) for x in (0, 0, 1, 0)], ["we must", "go on", "but I", "no"]
    output = translate("a.srt", srt(*map(str.__add__, labels, words))).decode()
    assert translate.read == ["we must go on", "but I", "no"]
    assert output == srt(*(label + text.swapcase() for label, text in zip(labels, words, strict=True)))


@pytest.mark.parametrize("label", ["DANGER", "Good News", "Chapter Two", "Red Alert", "THE NEXT DAY", "Top Secret"])
def test_a_label_that_names_nobody_is_translated(translate, label):
    cues = [f"<i>{label}:</i> Stay here.", "Yes.", "CAUTION: HOT!", "No.", "CAUTION: WET"]
    output = translate("a.srt", srt(*cues), model=lambda _: "Wort").decode()
    assert output.lower() == srt("<i>wort:</i> wort", "wort", "wort: wort", "wort", "wort: wort")


@pytest.mark.parametrize("name", ["Rose Hill", "Mrs. Okafor", "BILL", "Priya Xqz", "OLD WOMAN", "SPEAKER_01"])
def test_a_name_that_comes_once_is_kept_and_its_caption_translated(translate, name):
    assert translate("a.srt", srt(f"{name}: Go.")).decode() == srt(f"{name}: gO.")
    assert translate("a.srt", srt(f"- {name} (softly): Go.")).decode() == srt(f"- {name} (SOFTLY): gO.")


@pytest.mark.parametrize(
    ("cues", "read"),
    [
        (["We had better", "[glass breaks]", "go home."], ["We had better go home.", "glass breaks"]),
        (["We had better [gasps]", "(sighs) go home."], ["We had better go home.", "gasps", "sighs"]),
        (["ADA: We had better", "ADA (softly): go home."], ["We had better go home.", "softly"]),
        (["We had better", "- [sighs] no."], ["We had better", "sighs", "no."]),
    ],
)
def test_a_sentence_goes_on_around_a_caption_unless_the_speaker_changes(translate, cues, read):
    assert translate("a.srt", srt(*cues)).decode() == srt(*cues).swapcase().replace("ada", "ADA")
    assert translate.read == read


def test_a_word_before_a_colon_is_not_always_a_name(translate):
    translate("a.srt", srt("Remember: eat.", "One thing: rest."))
    assert translate.read == ["Remember: eat.", "One thing: rest."]


def test_webvtt_keeps_its_blocks_settings_and_voices(translate):
    assert translate("a.vtt", VTT).decode() == VTT.replace("Tom", "tOM").replace("; I", "; i").replace(
        "are <c.loud>here</c> now", "ARE <c.loud>HERE</c> NOW"
    )
    assert "Tom & I are here now." in translate.read


@pytest.mark.parametrize(("written", "cues"), [("Ja", ["Ja", "…", "…"]), ("我们都在这里", ["我们", "都在", "这里"])])
def test_few_words_and_no_spaces_are_spread_too(translate, written, cues):
    assert translate("a.srt", srt("one", "two", "six"), model=lambda _: written).decode() == srt(*cues)


@given(
    st.lists(st.sampled_from(["a", "bb,", "字字"]), min_size=1), st.lists(st.integers(1, 40), min_size=1, max_size=8)
)
def test_spreading_loses_nothing_and_leaves_no_cue_empty(words, shares):
    pieces = [*map(plain, spread([" ".join(words)], shares))]
    assert len(pieces) == len(shares)
    assert all(piece == piece.strip() != "" for piece in pieces)
    assert "".join(pieces).replace(" ", "").rstrip("…") == "".join(words)


def test_a_cue_is_wrapped_or_reported(translate):
    output = translate("a.srt", srt("Short.", "Long."), model=lambda text: "word " * (16 if "S" in text else 17))
    assert output.decode().startswith(srt("\n".join([" ".join(["word"] * 8)] * 2)))
    assert "by the input's line: 6." in translate.log


@pytest.mark.parametrize("name", ["srt/TOS-en.srt", "srt/TOS-de.srt", "vtt/sintel-en.vtt", "vtt/sintel-de.vtt"])
def test_a_sample_keeps_every_byte_outside_its_text_whatever_its_blank_lines(translate, real_data, name):
    def frame(data):
        return re.sub(rb"(-->.*\n)(?:.*\S.*\n)*.*[^\s].*?(?=\r?$)", rb"\1", data, flags=re.MULTILINE)

    def lines(data):
        return [line for line in data.splitlines() if line]

    data = (real_data / "formats" / name).read_bytes()
    assert translate(name, data, model=str) == data
    output = translate(name, data)
    assert output != data
    assert frame(output) == frame(data)
    for saved in (b"\n".join(lines(data)), data.replace(b"\r", b"").replace(b"\n", b"\n\n")):
        assert lines(translate(name, saved)) == lines(output)
