"""`jaxdocmt serve` as a process of its own, with t5-small. Its answers must be those of `jaxdocmt translate`."""

import signal

import pytest

from tests.formats.documents import docx, parts_of, run
from tests.helpers import finish, start
from tests.pretrained.conftest import model_folder  # noqa: F401
from tests.serving.conftest import clients, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.usefixtures("optimised")
def test_it_answers_as_the_command_does_and_finishes_its_work(model_folder, cli, write, tmp_path):  # noqa: F811
    flags = [f"--model={model_folder('google-t5/t5-small')}", "--source_lang=en", "--target_lang=de"]

    def by_command(name, content, *more):
        output = tmp_path / f"de.{name}"
        output.unlink(missing_ok=True)
        cli("translate", *flags, f"--input={write(name, content)}", f"--output={output}", *more)
        return output.read_bytes()

    def compared(name, text, *more, **options):
        own = served.deepl.translate_text(text, source_lang="EN", target_lang="DE", **options).text
        assert own.strip() == by_command(name, text, *more).decode().strip()
        return own

    with start(["serve", *flags, "--port=0", f"--glossaries={tmp_path / 'glossaries'}"]) as process:
        try:
            served = clients(process.stdout.readline().strip())
            whole = compared("a.txt", "I bought a lamp.\nIt is very bright.")
            in_context = served.deepl.translate_text("It is very bright.", context="I bought a lamp.", target_lang="DE")
            assert in_context.text == whole.splitlines()[1] == "Sie ist sehr hell."
            assert served.libre.translate("It is very bright.", "en", "de") == "Es ist sehr hell."
            assert " du " in compared("a.txt", "Can you help me?", "--formality=informal", formality="less")
            glossary, terms = served.deepl.create_glossary("a", "EN", "DE", {"lamp": "Leuchte"}), "lamp\tLeuchte\n"
            assert "Leuchte" in compared(
                "a.txt", "I see a lamp.", f"--glossary={write('a.tsv', terms)}", glossary=glossary
            )
            assert '<a href="x">' in compared(
                "a.html", '<p>Press <a href="x">the red button</a>.</p>', tag_handling="html"
            )

            content = docx(f"<w:p>{run('I bought a ')}{run('new', '<w:b/>')}{run(' lamp. It is bright.')}</w:p>")
            handle = served.deepl.translate_document_upload(content, filename="a.docx", target_lang="DE")
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: served.ask("/health", "GET").status_code == 503)
            wait_until(lambda: served.deepl.translate_document_get_status(handle).done)
            fetched = served.deepl.translate_document_download(handle).content
            assert parts_of(fetched) == parts_of(by_command("a.docx", content))
            assert "lamp" not in "".join(finish(process)).lower()
        finally:
            process.kill()
