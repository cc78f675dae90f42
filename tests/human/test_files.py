"""What commit b150d23 stored still opens, and no command replaces a file that is the user's."""

import json
import shutil

import pytest

from jaxdocmt.evaluation.human.campaign import Campaign
from jaxdocmt.formats.table_files import table_files, write_files
from jaxdocmt.formats.tables import Table

SCORES = "rater,item,system,score\n" + "".join(f"ana,{n},{x},{40 + n}\n" for n in range(5) for x in "ab")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rounded(text):
    return json.loads(text, parse_float=lambda number: round(float(number), 9))


@pytest.mark.parametrize("protocol", ["direct", "preference", "adequacy"])
def test_released_ratings_give_the_released_results(cli, released, protocol):
    found = cli("human", "analyse", "--json", f"--ratings={released / protocol}/returned").out
    assert rounded(found) == rounded((released / protocol / "results.json").read_text("utf-8"))


def test_a_released_campaign_gets_the_same_second_round_and_its_tables_are_renewed(analyse, released):
    folder = released / "direct"
    analyse(folder / "returned", f"--output={folder}/tables", "--baseline=doc")
    assert Campaign.load(folder / "key.json") == Campaign.load(folder / "key-after-round-2.json")
    assert "beats sent" not in (folder / "tables/source.tex").read_text("utf-8")
    assert "Not final: disputed items (1)" in (folder / "tables/source.md").read_text("utf-8")


def test_the_newest_answer_holds_even_if_an_older_one_is_saved_later(analyse, released, write):
    def saved(answer, given, at):
        file = {"format_version": 1, "page": page.id, "saved": at, "answers": {"1": answer}, "times": {"1": given}}
        return write(f"{answer}.json", json.dumps(file))

    key = released / "direct/key.json"
    page = Campaign.load(key).pages[0]
    files = saved("30", "2020-01-01", "2020-01-09"), saved("70", "2020-01-02", "2020-01-03")
    assert [x["raw"] for x in analyse(*files, f"--key={key}", "--min_ratings=0")["source"].values()] == [70]


def test_a_folder_in_the_place_of_the_next_round_is_kept(cli, released, write):
    write("released/direct/round-2/r1.xlsx", "filled in")
    before = contents(released)
    cli("human", "analyse", f"--ratings={released}/direct/returned", fails_with="round-2 is there already")
    assert contents(released) == before


def test_a_round_whose_key_was_not_saved_is_taken_up_with_its_filled_in_sheets(analyse, released, write):
    folder, key = released / "direct", (released / "direct/key.json").read_bytes()
    analyse(folder / "returned")
    write("released/direct/round-2/r1.xlsx", "filled in")
    before = contents(released)
    (folder / "key.json").write_bytes(key)
    analyse(folder / "returned")
    assert contents(released) == before


@pytest.mark.parametrize("name", ["all.csv", "all.md", "all.tex"])
def test_tables_replace_no_ratings_and_no_other_file_of_the_users(cli, write, tmp_path, name):
    write(name, "\ufeff" + SCORES.replace("\n", "\r\n"))
    ratings = tmp_path / name if name == "all.csv" else write("scores.csv", SCORES)
    before = contents(tmp_path)
    cli("human", "analyse", f"--ratings={ratings}", f"--output={tmp_path}", fails_with=f"{name} would be replaced")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["source.csv", "source.md", "source.tex"])
def test_a_table_that_was_edited_is_kept(cli, released, name):
    path = released / "direct/tables" / name
    path.write_bytes(path.read_bytes().replace(b"sent", b"ours"))
    before = contents(released)
    flags = [f"--ratings={released}/direct/returned", f"--output={path.parent}"]
    cli("human", "analyse", *flags, fails_with="would be replaced")
    assert contents(released) == before


def test_a_table_is_known_as_ours_whatever_its_cells_hold(tmp_path):
    odd = Table("A_b & c", [["", "=x"], ["  'a|b\\ *α*", "-0.5*"], ['"q",\nr', ""]], r"* p < 0.05 \ [a_b] _c")
    write_files(table_files(tmp_path, [odd]))
    write_files(table_files(tmp_path, [Table("a_b, c", [["new"]])]))
    assert [b"new" in text for text in contents(tmp_path).values()] == [True] * 3


def test_tables_stay_out_of_the_returned_ratings(cli, released):
    folder = released / "direct/returned"
    cli("human", "analyse", f"--ratings={folder}/r3.xlsx", f"--output={folder}", fails_with="among the ratings")


def test_a_page_that_comes_back_in_the_place_of_its_ratings_is_named(cli, released):
    shutil.copy(released / "source.txt", released / "preference/returned/r1.html")
    assert "r1.html is a page" in cli("human", "analyse", f"--ratings={released}/preference/returned").err


@pytest.fixture
def suite(write, tmp_path):
    """The flags that prepare a suite of one example, which lies in the folder `suites`."""
    write("suites/it.json", json.dumps([{"src": "A lamp _eos It", "dst": ["X _eos Y", "X _eos Z"], "true_ind": 0}]))
    languages = ["--source_lang=en", "--target_lang=de"]
    return ["human", "prepare", "--raters=a,b,c", f"--output={tmp_path}/new", *languages, f"--suite={tmp_path}/suites"]


def test_a_suites_sources_go_out_and_their_translation_comes_back(cli, suite, write, tmp_path):
    sources = write("suites/sources.txt", "From an earlier run.")
    cli(*suite, f"--write_sources={sources}")
    assert sources.read_text("utf-8") == "A lamp\nIt\n"
    cli(*suite, "--hyp=x=" + str(write("x.txt", "Eine Lampe\nSie\n")))
    assert Campaign.load(tmp_path / "new/key.json").passages[0].translations["x"] == ["Eine Lampe", "Sie"]


@pytest.mark.parametrize("name", ["suites/it.json", "x.txt", "later.txt", "model/system.json"])
def test_a_suites_sources_replace_no_input(cli, suite, write, tmp_path, name):
    hyp, later, model = write("x.txt", "Eine Lampe\nSie\n"), write("later.txt", "Hi"), write("model/system.json", "{}")
    before = contents(tmp_path)
    flags = [f"--hyp=x={hyp}", f"--write_sources={tmp_path / name}", f"--source={later}", f"--model=m={model.parent}"]
    cli(*suite, *flags, fails_with="--write_sources would replace")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["key.json", "tables/source.tex"])
def test_a_read_only_file_is_kept(cli, released, name):
    folder = released / "direct"
    (folder / name).chmod(0o444)
    before = contents(released)
    flags = [f"--output={folder}/tables"] * (name != "key.json")
    cli("human", "analyse", f"--ratings={folder}/returned", *flags, fails_with="read-only")
    assert contents(released) == before
