"""The page's jobs in a real browser."""

import pytest
from playwright.sync_api import expect

from jaxdocmt.evaluation.hallucination import Checker
from tests.formats.documents import docx, main_part, run

HOSTILE = '<img src=x onerror="alert(1)"> & <script>alert(2)</script>'
DEVICES = {"desktop": {"viewport": {"width": 1280, "height": 800}}}
DEVICES["phone"] = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(autouse=True)
def _checks_of_the_text_alone(monkeypatch):
    monkeypatch.setattr(Checker, "of", lambda _: Checker(None))
    expect.set_options(timeout=30_000)


@pytest.fixture(params=DEVICES)
def opened(request, browser):
    """Opens a server's page. It must ask no other host, run no dialog, and fit the screen's width."""

    def open_page(served):
        own.append(served.url)
        page.goto(served.url)
        return page

    with browser.new_context(**DEVICES[request.param]) as context:
        page, own, asked, faults = context.new_page(), ["data:", "blob:"], set(), []
        page.on("request", lambda x: asked.add(x.url))
        for event in ("dialog", "pageerror"):
            page.on(event, lambda fault: faults.append(fault))
        yield open_page
        assert ([x for x in asked if not x.startswith(tuple(own))], faults) == ([], [])
        assert page.evaluate("document.documentElement.scrollWidth") <= DEVICES[request.param]["viewport"]["width"]


def download(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download").press("Enter")
    return started.value.suggested_filename, started.value.path().read_bytes()


def test_text_is_typed_corrected_and_downloaded_by_keyboard(serve, model, opened):
    page = opened(serve("key"))
    expect(page.get_by_label("This server's key")).to_be_focused()
    page.keyboard.type("key\n")
    expect(page.get_by_label("Text to translate")).to_be_focused()
    page.keyboard.type("I have 2 lamps. They are red.")
    model.function = lambda text: text.swapcase().replace("2", "3")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#summary")).to_be_focused()
    expect(page.locator(".doubtful .source")).to_have_text(["I have 2 lamps."])
    for _ in range(4):  # Past the filter and two buttons.
        page.keyboard.press("Tab")
    page.keyboard.press("Control+A")
    page.keyboard.type(HOSTILE)
    for _ in range(2):  # The server has deleted it by the second time.
        assert download(page) == ("text.de.txt", f"{HOSTILE} tHEY ARE RED.\n".encode())


def test_a_file_keeps_its_formatting_through_a_correction(served, opened):
    page, name = opened(served), "<img src=x onerror=alert(1)>.docx"
    texts = run("A ") + run("red", "<w:b/>") + run(" lamp."), run("See &lt;script&gt;a&lt;/script&gt; here")
    content = docx("".join(f"<w:p>{x}</w:p>" for x in texts))
    expect(page.locator("#order")).to_be_visible()
    page.locator("#file").set_input_files({"name": name, "mimeType": "application/zip", "buffer": content})
    expect(page.locator("#name")).to_have_text(name)
    page.get_by_role("button", name="Translate").click()
    expect(page.locator(".source")).to_have_text(["A red lamp.", "See <script>a</script> here"])
    page.get_by_label("Translation 1").fill("Eine RED Lampe.")
    page.get_by_label("Translation 2").fill("<script>{b}")
    first, second = main_part(download(page)[1]).iter("{*}p")
    assert "".join(second.itertext()) == "<script>{b}"
    runs = [("".join(x.itertext()), x.find(".//{*}b") is not None) for x in first.iter("{*}r")]
    assert runs == [("Eine ", False), ("RED", True), (" Lampe.", False)]


def test_a_glossary_is_made_and_a_fault_is_told(served, opened):
    page = opened(served)
    page.get_by_role("button", name="New glossary").click()
    page.get_by_label("Name").fill(HOSTILE)
    page.get_by_label("A term and its translation").fill("lamp = Leuchte")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#glossary option:checked")).to_have_text(HOSTILE)
    assert served.deepl.get_glossary_entries(served.deepl.list_glossaries()[0]) == {"lamp": "Leuchte"}
    page.locator("#source").select_option("de")
    expect(page.locator("#glossary option")).to_have_text(["None"])
    expect(page.locator("#formality")).to_be_disabled()
    page.locator("#file").set_input_files({"name": "<b>.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-1.7"})
    page.get_by_role("button", name="Translate").click()
    expect(page.locator("#problem")).to_contain_text("<b>.pdf")
