import json
import math
import sys

import pytest

import jaxdocmt
from jaxdocmt.evaluation.domains import oov_rates, share_under_chrf_10
from jaxdocmt.evaluation.hallucination import Checker
from jaxdocmt.metrics.checks import symptoms
from jaxdocmt.metrics.distractors import unrelated_to
from jaxdocmt.systems.direct import DirectSystem
from tests.helpers import replace_alignment, untrained_reranker


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Das Haus ist klein und alt.", "The house is small and old.", []),
        ("Das Haus ist klein und alt.", "The house is old and old and old and old and old.", ["repetition"]),
        ("Nie wieder, nie wieder, nie wieder!", "Never again, never again, never again!", []),
        ("Das Haus ist klein, aber wir wohnen gern darin.", "It is small.", ["omission"]),
        ("The house is small, but we like living in it.", "房子很小，但我们喜欢住在里面。", []),
        ("Ja.", "", ["omission"]),
        ("Das Haus ist klein und alt.", "Das Haus ist klein und alt.", ["copied_source"]),
        ("Angela Merkel, Barack Obama", "Angela Merkel, Barack Obama", []),
        ("Es kostet 1.250,50 Euro.", "It costs 1,250.50 euros.", []),
        ("Es kostet 10 000 Euro.", "It costs 10000 euros.", []),
        ("Am 30.03.1911 kamen 3 Gäste.", "On March 30, 1911, three guests came.", []),
        ("Sie ist 25 Jahre alt.", "She is ٢٥ years old.", []),
        ("Sie ist 25 Jahre alt.", "She is 52 years old.", ["changed_numbers"]),
        ("Nehmen Sie 5 Tabletten.", "You must take 7 tablets.", ["changed_numbers"]),
        ("Nehmen Sie 1,5 Tabletten.", "You must take 15 tablets.", ["changed_numbers"]),
        ("Nehmen Sie 1000 mg ein.", "You must take 1 mg.", ["changed_numbers"]),
        *(
            (f"Nimm {source} mg.", f"Take {target} mg.", ["changed_numbers"])
            for source, target in [("0,5", "5"), ("0,05", "0.5"), ("0,125", "125"), ("2,5", "5.2"), ("1.000", "1")]
        ),
        ("Nimm 2,50 mg um 14.30 Uhr.", "Take 2.5 mg at 14:30 sharp.", []),
        ("Komm um 17 Uhr oder 18:30.", "Come at 5 p.m. or 6:30pm.", []),
        ("Komm bitte um 17 Uhr.", "Please come at 5 a.m.", ["changed_numbers"]),
        ("Es sind \U00011f51.", "They are \U00011f51.", []),
        ("Es war im Jahr 1999.", "It was in that year.", ["changed_numbers"]),
    ],
)
def test_symptoms(source, target, expected):
    assert [reason.kind.value for reason in symptoms(source, target, ("de", "en"))] == expected


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("It has 12 rooms.", "Es hat 21 Zimmer.", "The source has “12”, but the translation has “21”."),
        ("It fell in 1989.", "Sie fiel damals.", "The translation lacks the source's “1989”."),
        ("It fell back then.", "Sie fiel 1989.", "The translation has “1989”, which the source lacks."),
        (
            "We lost 3 billion.",
            "Wir verloren 3 Billionen.",
            "The source has “3 billion”, but the translation has “3 Billionen”.",
        ),
        (
            "It is 90 feet high.",
            "Es ist 90 Meter hoch.",
            "The translation has another unit or currency than the source.",
        ),
        (
            "The lamps are old.",
            "Die Lampen sind alt.",
            "The translation lacks what the glossary asks for: “Leuchte” for “lamp”.",
        ),
        ("The lamps are forty.", "Die Leuchten sind 40.", None),
    ],
)
def test_a_reason_says_what_is_wrong(source, target, expected):
    ((finding,),) = Checker(None, stated_languages=("en", "de")).check(
        [[source]], [[target]], glossary={"lamp": "Leuchte"}
    )
    assert [reason.sentence for reason in finding.reasons] == [expected] * bool(expected)


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize(
    ("source", "target", "edited", "quotation"),
    [
        ("so Anna sang", "so Paula sang", ("so Anna sang", "so Anna sang"), "“Anna” where the translation has “Paula”"),
        ("Anna never sang so", "so sang Anna", ("Anna sang so", "so sang Anna"), "lack the source's negation “never”"),
        ("Anna sang so", "so sang Anna nie", ("Anna sang so", "so sang Anna"), "has the negation “nie”"),
        ("Anna sang while others slept", "Anna sang", ("Anna sang", "Anna sang"), "leave out “while others slept”"),
    ],
)
def test_a_suspicion_stands_only_if_the_model_prefers_the_edited_pair(
    untrained, monkeypatch, backward, source, target, edited, quotation
):
    async def last_scores(system, given, scored):
        """For a model that gives an edit `gain`, and finds any other text unlikely."""
        pairs = [(x, y)[:: -1 if backward else 1] for (x,), (y,) in zip(given, scored, strict=True)]
        return [{(source, target): -30, edited: gain - 30}.get(tuple(map(str.strip, x)), -200) for x in pairs]

    monkeypatch.setattr(DirectSystem, "last_scores", last_scores)
    monkeypatch.setattr(DirectSystem, "languages", ("de", "en") if backward else ("en", "de"))
    replace_alignment(monkeypatch, anna="Anna Paula")
    for gain, stands in ((20, True), (-20, False)):
        ((finding,),) = Checker(untrained, backward).check([[source]], [[target]])
        assert any(quotation in reason.sentence for reason in finding.reasons) == stands, gain


def test_a_terminal_gets_the_doubtful_lines_in_words(cli, saved, write, monkeypatch):
    async def last_scores(system, given, scored):
        return [-100.0 if x == unrelated_to(y) else -1.0 for (x,), (y,) in zip(given, scored, strict=True)]

    monkeypatch.setattr(DirectSystem, "last_scores", last_scores)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "80")
    replace_alignment(monkeypatch)
    source, target = write("en", "Hello.\n\n12 lamps\n"), write("de", "Hallo.\n\n21\x1bLampen\n")
    files = f"--source={source}", f"--target={target}", f"--glossary={write('g.csv', 'lamp,Leuchte')}"
    assert cli("check", f"--model={saved}", *files).out.splitlines() == [
        "Line 3",
        "  source        12 lamps",
        "  translation   21 Lampen",
        "  number        The source has “12”, but the translation has “21”.",
        "  term          The translation lacks what the glossary asks for: “Leuchte” for",
        "                “lamp”.",
        "",
        "To check: 1 of 2 lines (number 1, term 1).",
    ]
    cli("check", f"--model={saved}", *files, files[2].replace("glossary", "output"), fails_with="would replace")


def test_numbers_are_compared_in_languages_that_are_not_known():
    (findings,) = Checker(None).check([["12 xo"] * 2], [["12 ka", "21 ka"]])
    assert [finding.flags for finding in findings] == [[], ["changed_numbers"]]


def test_the_gain_is_the_share_of_the_loss_that_the_true_pairing_saves(untrained):
    true, other = (untrained.score([[x]], [["Wir sind hier."]])[0][0] for x in ("We.", unrelated_to("Wir sind hier.")))
    (forward,), (backward,) = (
        Checker(untrained).signals([("We.", "Wir sind hier.")]),
        Checker(untrained, True).signals([("Wir sind hier.", "We.")]),
    )
    assert forward.gain == backward.gain == pytest.approx(1 - true / other, abs=1e-5)


def test_a_reranker_checks_with_its_channel():
    system = untrained_reranker()
    assert Checker.of(system) == Checker(system.channel, backward=True)


def test_check_gives_each_line_a_finding_of_its_own_in_either_direction(cli, saved, write):
    def check(english, german, *flags):
        files = [write(name, "".join(f"{x}\n" for x in lines)) for name, lines in (("en", english), ("de", german))]
        source, target = files[:: -1 if flags else 1]
        output = cli("check", f"--model={saved}", f"--source={source}", f"--target={target}", "--dtype=float32", *flags)
        return [*map(json.loads, output.out.splitlines())]

    english, german = (
        ["We are here.", "", "42", "We.", "", "I am not."],
        ["Wir sind da.", "", "42", "", "Wir.", "Ich nicht"],
    )
    found = check(english, german)
    assert [x["risk"] for x in found[1:5]] == [0, 0, 100, 100]
    assert [x["flags"] for x in found[1:5]] == [[], [], ["detached", "omission"], ["detached"]]
    assert 0 < found[-1]["risk"] < 100
    (in_python,) = jaxdocmt.load_checker(saved, dtype="float32").check([english], [german])
    assert [finding.as_json() for finding in in_python] == found
    for other in (check(english[-1:], german[-1:]), check(english, german, "--source_lang=de", "--target_lang=en")):
        assert math.isclose(other[-1]["risk"], found[-1]["risk"], abs_tol=1e-2)


def test_check_names_a_language_that_the_model_knows_in_neither_direction(cli, saved, write):
    text = write("text", "a\n")
    cli(
        "check",
        f"--model={saved}",
        f"--source={text}",
        f"--target={text}",
        "--source_lang=fr",
        fails_with="--source_lang is fr",
    )


def test_translate_writes_what_check_finds(cli, saved, write, tmp_path):
    model, source = [f"--model={saved}", "--dtype=float32"], write("en", "We are here.\n\nI am not. We are.\n")
    cli("translate", *model, f"--input={source}", f"--output={tmp_path}/de", f"--check={tmp_path}/risks")
    assert cli("check", *model, f"--source={source}", f"--target={tmp_path}/de").out == (tmp_path / "risks").read_text()
    cli("translate", *model, f"--input={source}", f"--check={source}", fails_with="--check would replace")


def test_oov_counts_running_words_and_a_low_chrf_counts_sentences():
    assert oov_rates(["The cat sat.", "A dog"], [["the zebra, the zebra", "dog"], ["cat"]]) == [40, 0]
    assert share_under_chrf_10([("xyz", "Das Haus"), ("Das Haus", "Das Haus"), ("", "Ja"), ("Das", "Das da")]) == 50
