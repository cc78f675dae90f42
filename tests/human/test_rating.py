"""What a rater does on one page, in a browser: no rating is lost, or changed by accident."""

import json

import pytest

from jaxdocmt.evaluation.human.campaign import Campaign

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
PHONE_ON_ITS_SIDE = PHONE | {"viewport": {"width": 800, "height": 360}}
SCROLLING = ["ArrowDown", "ArrowUp", "PageDown", "PageUp", "End", "Home", "Space"]
NUMBER_PAD = [f"Numpad{digit}" for digit in "12346789"]  # Without Num Lock.

on_both_screens = pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])


@pytest.fixture
def prepared(cli, write, tmp_path):
    """Returns the page of a rater who has four passages by two systems, each longer than any screen."""

    def prepare(protocol="direct"):
        lines = [f"{word} " + "and so on " * 300 for word in ("Heron", "Otter", "Newt", "Vole")]
        text, folder = write("text", "\n".join(lines)), tmp_path / protocol
        sets = [f"--source={text}", f"--hyp=x={text}", f"--hyp=y={text}", "--max_sentences=1"]
        cli("human", "prepare", *sets, "--raters=a,b,c", f"--protocol={protocol}", f"--output={folder}")
        return folder / "round-1/a.html"

    return prepare


def save(page, path=None):
    with page.expect_download() as download:
        page.click("#save")
    if path:
        download.value.save_as(path)
    return json.loads(download.value.path().read_text("utf-8"))["answers"]


def open_file(page, path):
    with page.expect_file_chooser() as chooser:
        page.click("#open")
    chooser.value.set_files(path)
    return page.locator("#message", has_text=path.name).inner_text()


def number(page):
    return int(page.inner_text("#prompt").partition(".")[0])


@on_both_screens
def test_the_score_in_view_is_the_one_that_is_saved(prepared, visit, device):
    with visit(prepared(), **device) as page:
        page.keyboard.type("40\n50\npp")
        page.locator("#slider").click(position={"x": 5, "y": 20})
        assert save(page) == {"1": "1", "2": "50"}
        for score, leave in (("61", "#forward"), ("62", "#unrated"), ("63", None)):
            page.keyboard.type(f"upp{score}")
            page.click(leave) if leave else page.reload()
            assert save(page) == {"1": score, "2": "50"}
        page.keyboard.type("77")
        assert save(page) == {"1": "63", "2": "50", "3": "77"}
        page.fill("#number", "")
        assert save(page)["3"] == page.input_value("#number") == "77"
        page.fill("#number", "150")
        page.click("#forward")
        page.click("#save")
        assert (number(page), page.evaluate("document.activeElement.id")) == (3, "number")
        page.reload()
        assert save(page)["3"] == "77"


def test_scrolling_changes_no_score(prepared, visit):
    with visit(prepared()) as page:
        page.keyboard.type("40\np")
        for focus in ("#prompt", "#number", "#slider"):
            for key in SCROLLING + NUMBER_PAD:
                page.focus(focus)
                page.keyboard.press(key)
                assert page.input_value("#number") == "40", (focus, key)
        page.click("#number")
        page.mouse.wheel(0, -100)
        assert save(page) == {"1": "40"}
        page.keyboard.type("n55")
        page.keyboard.press("Home")
        page.wait_for_function("() => scrollY == 0")
        page.keyboard.press("PageDown")
        page.wait_for_function("() => scrollY > 0")
        page.focus("#slider")
        page.keyboard.press("ArrowRight")
        assert save(page) == {"1": "40", "2": "56"}
        page.focus("#slider")
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.id") == "number"


def test_a_finger_that_scrolls_from_the_slider_changes_no_score(prepared, visit):
    def swipe(right, down):
        page.locator("#slider").scroll_into_view_if_needed()
        box = page.locator("#slider").bounding_box()
        for step, kind in enumerate(["touchStart", *["touchMove"] * 8]):
            point = {"x": box["x"] + 40 + right * step, "y": box["y"] + 20 + down * step}
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    with visit(prepared(), **PHONE) as page:
        touch = page.context.new_cdp_session(page)
        swipe(0, 10)
        assert save(page) == {}
        swipe(36, 0)
        assert save(page) == {"1": "100"}
        swipe(1, 10)
        assert save(page) == {"1": "100"}


@on_both_screens
def test_only_a_digit_chooses(prepared, visit, device):
    with visit(prepared("preference"), **device) as page:
        for key in [*SCROLLING, *NUMBER_PAD, "Enter", "Shift+Digit1", "Control+2"]:
            page.keyboard.press(key)
        assert page.inner_text("#count") == "0 of 4 rated"
        for _ in range(3):  # Held down.
            page.keyboard.down("3")
        page.keyboard.up("3")
        page.dispatch_event("body", "keydown", {"key": "2", "code": "Numpad2"})  # With Num Lock.
        page.dispatch_event("body", "keydown", {"key": "&", "code": "Digit1"})  # A French keyboard.
        assert save(page) == {"1": "B", "2": "equal", "3": "A"}


def test_a_saved_file_goes_on_elsewhere_and_undoes_no_newer_rating(prepared, visit, write, tmp_path):
    path, first, second = prepared(), tmp_path / "first.json", tmp_path / "second.json"
    with visit(path) as laptop, visit(path, **PHONE) as phone:
        laptop.keyboard.type("10\n20\n")
        save(laptop, first)
        assert "Saved 2 of 8 ratings as ratings-a-round-1.json" in laptop.inner_text("#message")
        assert "Read 2 of 8" in open_file(phone, first)
        phone.keyboard.type("30\npp21\n")
        save(phone, second)
        laptop.keyboard.type("pp11\n")
        assert not laptop.inner_text("#message")
        assert "For 1 of them, this browser has a newer rating" in open_file(laptop, second)
        good = json.loads(first.read_text("utf-8"))
        for name, text, reason in (
            ("cut.json", first.read_text("utf-8")[:-9], "cut short"),
            ("other.json", json.dumps(good | {"page": "p0"}), "another rater"),
            ("odd.json", json.dumps(good | {"answers": {"4": "40", "99": "5"}}), "not a file that this page saved"),
        ):
            assert reason in open_file(laptop, write(name, text))
        assert save(laptop) == {"1": "11", "2": "21", "3": "30"}


def test_two_tabs_keep_each_others_ratings(prepared, visit):
    with visit(prepared()) as page:
        page.keyboard.type("10\np")
        other = page.context.new_page()
        other.goto(page.url)
        other.keyboard.type("20\npp15\n")
        page.wait_for_function("() => document.getElementById('number').value == '15'")
        assert save(page) == save(other) == {"1": "15", "2": "20"}


def test_without_storage_the_page_warns_and_still_saves(prepared, visit):
    with visit(prepared()) as page:
        page.keyboard.type("10\n")
        page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
        page.keyboard.type("p11\n20\n")
        assert page.is_visible("#unkept")
        assert save(page) == {"1": "11", "2": "20"}


@on_both_screens
def test_an_item_is_found_by_its_number_or_its_words(prepared, visit, device):
    with visit(prepared("preference"), **device) as page:
        page.keyboard.type("13g4\n")
        assert number(page) == 4
        page.keyboard.type("2")
        assert number(page) == 3
        page.click("#jump")
        assert page.locator("#items span:last-child").all_inner_texts() == [
            "A is better",
            "B is better",
            "unrated",
            "They are equal",
        ]
        page.fill("#search", "otter")
        page.click("#items button")
        assert page.inner_text("#columns p").startswith("Otter")
        page.keyboard.type("g1\n")
        page.click("#unrated")
        assert number(page) == 3


@pytest.mark.parametrize("device", [PHONE, PHONE_ON_ITS_SIDE, {}])
def test_the_buttons_never_cover_a_translation(prepared, visit, device):
    with visit(prepared("preference"), **device) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        boxes = [text.bounding_box() for text in page.locator("#columns p").all()]
        assert max(box["y"] + box["height"] for box in boxes) <= page.locator("#options").bounding_box()["y"]


@on_both_screens
def test_the_page_says_beforehand_that_fluency_locks(prepared, visit, device):
    with visit(prepared("adequacy"), **device) as page:
        assert "until all 8 are given. Then they are locked" in page.inner_text("#lock")
        page.keyboard.type("1" * 7 + "g")
        assert page.locator("#items button").count() == 8  # None with a source.
        page.keyboard.press("Escape")
        assert "Your answer locks all" in page.inner_text("#lock")
        page.keyboard.type("n")
        assert number(page) == 8
        page.keyboard.type("2p")
        assert (number(page), page.inner_text("#lock")) == (9, "Your answers on fluency are now locked.")


@pytest.mark.parametrize("protocol", ["direct", "preference", "adequacy"])
def test_released_progress_and_files_open_in_a_page_that_is_prepared_again(cli, released, visit, tmp_path, protocol):
    old, new = released / protocol, tmp_path / "new"
    sets = [f"--source={released}/source.txt", *(f"--hyp={x}={released}/{x}.txt" for x in ("sent", "doc"))]
    cli(
        "human", "prepare", *sets, "--max_sentences=1", "--raters=r1,r2,r3", f"--protocol={protocol}", f"--output={new}"
    )
    assert Campaign.load(new / "key.json") == Campaign.load(old / "key.json")
    stored, file = json.loads((old / "browser.json").read_bytes()), old / "returned/ratings-r1-round-1.json"
    with visit(new / "round-1/r1.html") as page:
        page.evaluate("stored => { localStorage.clear(); Object.assign(localStorage, stored); }", stored)
        page.reload()
        (answers,) = map(json.loads, stored.values())
        assert (number(page), save(page)) == (len(answers) + 1, answers)
        open_file(page, file)
        assert save(page) == json.loads(file.read_bytes())["answers"]
