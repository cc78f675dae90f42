"""The report as its reader sees it, and the files that it may replace. Its results are made up."""

import base64
import json
from xml.etree import ElementTree

import pytest

from jaxdocmt.evaluation.human.campaign import Campaign
from jaxdocmt.report import plots
from jaxdocmt.report.sections import read_sections

DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
ODD_NAME = "long_<i>&"


@pytest.fixture
def workdir(write, tmp_path):
    """A study of two systems on three test sets. One trained for 50 steps at a low loss, and one for 4,000."""
    study = {}
    for name, steps, loss in (("short", 50, 0.4), (ODD_NAME, 4000, 9.0)):
        curve = [[steps // 2, loss], [steps, loss / 2]]
        study[name] = {
            "format_version": 1,
            "metric": "bleu",
            "synthetic": False,
            "languages": ["en", "fi"],
            "test": {test: {"bleu": 20.0, "chrf": 40.0} for test in ("news", "laws", "films")},
            "contrastive": {},
            "training": [{"steps": steps, "train": curve, "dev": curve, "part": ""}],
        }
    write("run/systems/short/results.json", json.dumps(study["short"]))
    write("run/study.json", json.dumps(study))
    return tmp_path / "run"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_total_steps_are_shown_where_they_are_recorded(workdir):
    def steps():
        heading, *rows = next(read_sections(workdir)[0].tables()).rows
        return [dict(zip(heading, row, strict=True)).get("total steps") for row in rows]

    assert steps() == [None, None]
    study = json.loads((workdir / "study.json").read_bytes())
    study[ODD_NAME]["total_steps"] = 4050
    (workdir / "study.json").write_text(json.dumps(study), encoding="utf-8")
    assert steps() == ["", "4,050"]


def test_learning_curves_share_labelled_axes(workdir):
    def texts(picture):
        drawing = ElementTree.fromstring(base64.b64decode(picture.url.partition(",")[2]))
        return {text.text for text in drawing.iterfind(".//{*}text")}

    sections = read_sections(workdir)
    short, long = map(texts, plots.of_section(sections[0], plots.curve_scale(sections))[-1].pictures)
    assert short ^ long == {"short", ODD_NAME}  # The ticks are the same.
    assert {"training step", "loss (nats per subword)", "4000"} <= short


@pytest.mark.slow
def test_every_column_can_be_reached_and_a_hint_shows_where_some_are_hidden(cli, workdir, visit):
    cli("report", f"--workdir={workdir}")
    for device in (DESKTOP, PHONE):
        with visit(workdir / "report.html", **device) as page:
            width, region = page.viewport_size["width"], page.get_by_role("region", name="Scores of study")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            region.get_by_text("Scroll sideways").wait_for(state="visible" if device is PHONE else "hidden")
            name = region.locator("tbody th").last
            for cell in region.locator("tbody tr").last.locator("td").all():
                cell.evaluate("cell => cell.scrollIntoView({inline: 'end'})")
                own, first = cell.bounding_box(), name.bounding_box()
                assert 0 <= first["x"] < first["x"] + first["width"] - 1 <= own["x"] <= width - own["width"]
            assert name.text_content() == ODD_NAME


@pytest.mark.parametrize("protocol", ["direct", "preference", "adequacy"])
def test_the_report_says_how_much_is_rated(cli, workdir, write, protocol):
    text = write("text", "\n".join(f"Line {number}." for number in range(10)))
    flags = [f"--source={text}", f"--hyp=x={text}", f"--hyp=y={text}", "--max_sentences=1", "--raters=ilse,omar,pia"]
    cli("human", "prepare", *flags, f"--protocol={protocol}", f"--output={workdir}/ratings")
    pages = Campaign.load(workdir / "ratings/key.json").pages
    each = len(pages[0].tasks)

    def report_after(raters):
        for page in pages[:raters]:
            answers = {"direct": ["60", "70"], "preference": ["A", "B"], "adequacy": ["yes", "no"]}[protocol]
            rows = [f"{page.id}-{number + 1},{answers[number % 2]}" for number in range(each)]
            write(f"run/ratings/returned/{page.rater}.csv", "\n".join(["task,answer", *rows]))
        cli("report", f"--workdir={workdir}")
        return (workdir / "report.html").read_text("utf-8")

    assert f"Not final: 0 of {3 * each} ratings are back" in report_after(0)
    caveat, partly = f"Not final: {2 * each} of {3 * each} ratings are back", report_after(2)
    assert f'<p class="warning">{caveat}' in partly
    assert f"{pages[2].rater}&#39;s" not in partly
    assert caveat in next(workdir.glob("report/ratings-*.md")).read_text("utf-8")
    whole = report_after(3)
    assert f"All {3 * each} ratings are back" in whole
    assert "Not final" not in whole


@pytest.mark.parametrize("name", ["report.html", "report", "report/scores-of-study.csv", "report/scores-of-study.tex"])
def test_a_users_file_in_the_reports_place_is_kept(cli, workdir, write, name):
    write(f"run/{name}", "My own work.")
    before = contents(workdir)
    cli("report", f"--workdir={workdir}", fails_with=name)
    assert contents(workdir) == before


def test_a_report_renews_its_own_files_and_leaves_all_others(cli, workdir, write):
    write("run/report/notes.md", "Mine.")
    write("run/mine/key.json", "{}")
    cli("report", f"--workdir={workdir}")
    before = contents(workdir)
    for path in (workdir / "study.json", workdir / "systems/short/results.json"):
        before[path] = before[path].replace(b"20.0", b"21.5")
        path.write_bytes(before[path])
    cli("report", f"--workdir={workdir}")
    after = contents(workdir)
    changed = {path.name for path in after.keys() | before.keys() if after.get(path) != before.get(path)}
    assert changed == {"report.html", *(f"scores-of-study.{suffix}" for suffix in ("csv", "md", "tex"))}
