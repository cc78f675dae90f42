"""Names that raters type in several ways."""

import pytest

RATERS, SYSTEMS = ("Zoë", "Ana Lu", "kim"), ("sent_bt", "window")
HEADING = ["set", "item", "system", "rater", "score"]


def table(write, column=None, old=None, new=None):
    """The last rater writes `new` for `old`. If that is a rater's name, it is so for the first items only."""
    rows = [HEADING]
    for rater in RATERS:
        for at, item in enumerate(("1", "2", "doc-a", "4", "5", "6")):
            for gain, system in enumerate(SYSTEMS):
                row = dict(
                    zip(HEADING, ("news", item, system, rater, str(40 + 20 * gain + at + len(rater))), strict=True)
                )
                if column and row[column] == old and (at < 2 if column == "rater" else rater == "kim"):
                    row[column] = new
                rows.append(row.values())
    return write(f"{column}.csv", "\n".join(map(",".join, rows)))


@pytest.mark.parametrize(
    ("column", "old", "new"),
    [
        ("system", "window", "Window"),
        ("system", "window", "win dow"),
        ("system", "window", "\u200bwindow"),
        ("system", "window", "ｗｉｎｄｏｗ"),
        ("rater", "Ana Lu", "ana\xa0 lu"),
        ("rater", "Zoë", "ZOË"),
        ("rater", "Zoë", "Zoë\0"),
        ("set", "news", "News"),
        ("item", "doc-a", "Doc-A"),
    ],
)
def test_case_and_spaces_make_no_new_name(cli, write, column, old, new):
    clean, found = (
        cli("human", "analyse", "--json", "--ratings", x) for x in (table(write), table(write, column, old, new))
    )
    assert found.out == clean.out
    assert f"{column} {new!r} as {old!r}" in found.err


@pytest.mark.parametrize(
    ("column", "old", "new"),
    [
        ("system", "sent_bt", "Sent-BT"),
        ("system", "sent_bt", "sent bt"),
        ("rater", "Zoë", "Zoe"),
        ("set", "news", "news."),
        ("item", "1", "01"),
        ("item", "2", "2.0"),
    ],
)
def test_names_that_may_be_one_or_two_are_refused_with_both_spellings(cli, write, column, old, new):
    message = cli("human", "analyse", "--ratings", table(write, column, old, new), fails_with=f"{new!r}").err
    assert f"{old!r}" in message
    assert "Line " in message


@pytest.mark.parametrize(("new", "warns"), [("widnow", True), ("windw", True), ("repair", False)])
def test_a_slip_in_a_systems_name_is_pointed_out(cli, write, new, warns):
    message = cli("human", "analyse", "--ratings", table(write, "system", "window", new)).err
    assert (f"only kim rates the system {new!r}. If it is 'window'" in message) == warns


def test_similar_names_that_are_rated_side_by_side_stay_apart(analyse, cli, write):
    def rated(*systems):
        items = ("1,11", "11,1", "1.1,1", "1.10,1")
        rows = [f"a,{item},{name},{50 + at}" for item in items for at, name in enumerate(systems)]
        return write("t.csv", "\n".join(["rater,document,segment,system,score", *rows])), "--min_ratings=0"

    names = ("v1.1", "v11", "big", "big+", "big-lm", "big_lm")
    assert {name: x["items"] for name, x in analyse(*rated(*names))["all"].items()} == dict.fromkeys(names, 4)
    assert "'Big'" in cli("human", "analyse", "--ratings", *rated("big", "Big"), fails_with="'big'").err


def test_a_table_takes_the_spellings_of_the_key(analyse, write, released):
    rows = [f"Source,Line {n},DOC,late,85" for n in range(2, 6)]
    late = write("late.csv", "\n".join([",".join(HEADING), *rows]))
    found = analyse(released / "direct/returned", late, "--min_ratings=0")
    assert {name: {x: own[x]["items"] for x in own} for name, own in found.items()} == {"source": {"doc": 4, "sent": 5}}


def test_a_system_is_not_compared_with_itself(cli, write):
    path = write("p.csv", "rater,item,system,system_b,preference\na,1,big,Big,A")
    cli("human", "analyse", "--ratings", path, fails_with="compares 'big' with 'Big'")


def test_prepare_refuses_two_spellings_of_a_system(cli, write, tmp_path):
    one, two = write("one", "A line."), write("two", "Another line.")
    sets = [f"--source={one}", f"--hyp=big={one}", f"--source={two}", f"--hyp=Big={two}"]
    cli("human", "prepare", *sets, "--raters=a,b,c", f"--output={tmp_path}/new", fails_with="'big' and 'Big'")
