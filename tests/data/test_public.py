"""Each source, from small files in its real layout to the folder that the rest of the program reads."""

import base64
import gzip
import io
import json
import subprocess
import sys
import tarfile
import zipfile

import pytest

from jaxdocmt.data.corpus import find_split
from jaxdocmt.data.public import domains, opus, public_name_for
from jaxdocmt.data.public.catalogue import look_up
from jaxdocmt.evaluation.suites.finding import read_suites
from jaxdocmt.experiments import setups
from jaxdocmt.files.lines import MAX_LINE_BYTES
from jaxdocmt.text.documents import group

pytestmark = pytest.mark.usefixtures("site")

BOOKS = "opus/Books/v1/en-de"
BOOKS_URL = "https://object.pouta.csc.fi/OPUS-Books/v1/moses/de-en.txt.zip"
SUBTITLES_URL = "https://object.pouta.csc.fi/OPUS-OpenSubtitles/v2018/moses/de-en.txt.zip"


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def tarred(files, compression="gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def url_of(name, ending):
    [url] = {file.url for each in look_up(name)[1] for file in each.files if file.url.endswith(ending)}
    return url


def sgml(kind, *documents):
    segments = ("".join(f'<seg id="{at}">{x}</seg>\n' for at, x in enumerate(texts, 1)) for texts in documents)
    body = "".join(f'<doc sysid="ref" docid="d{at}">\n<p>\n{x}</p>\n</doc>\n' for at, x in enumerate(segments))
    return f'<{kind} setid="newstest" srclang="any">\n{body}</{kind}>\n'


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def documents(data):
    def read(prefix, *languages):
        split = find_split(data / prefix, languages[0], languages[-1])
        return [["|".join(row.texts[: len(languages)]) for row in rows] for rows in group(split.pairs())]

    return read


@pytest.fixture
def lines(data):
    return lambda name: (data / name).read_bytes().decode().split("\n")[:-1]


def assert_complete(setup, data):
    """Whatever the setup names, but its suites, is there."""
    named = setups.load(setup).data
    prefixes = [f"{folder}/train" for folder in filter(None, [named.path, named.documents])]
    for prefix in filter(None, [*prefixes, named.dev, *named.test.split(",")]):
        assert find_split(data / prefix, named.source_lang, named.target_lang), prefix
    assert not named.mono or (data / named.mono / f"train.{named.target_lang}").exists()


def test_bcontrast_puts_each_language_on_its_side(site, cli, data, documents):
    for split, name in [("train", "train"), ("dev", "dev"), ("test", "test1_corpus-with_gold_references")]:
        asked = {"utteranceID": 0, "speaker": "customer", "source": "Grüß\nGott", "target": "Hello"}
        answer = {"utteranceID": 1, "speaker": "agent", "source": split, "target": "Ja"}
        site.publish(url_of("bcontrast-en-de", f"/{name}.json"), json.dumps({"a": [asked, answer], "b": [answer]}))
    output = cli("fetch", "bcontrast-en-de")
    assert output.out == f"{data / 'bcontrast-en-de'}\n"
    assert output.err.startswith("Licence of bcontrast-en-de: CC-BY-SA-4.0.")
    for split in ("train", "dev", "test"):
        assert documents(f"bcontrast-en-de/{split}", "en", "de") == [
            ["Hello|Grüß Gott", f"{split}|Ja"],
            [f"{split}|Ja"],
        ]


def test_opensubtitles_en_ru(site, cli, data, documents, lines):
    files = {"context_agnostic/en_train": "Yes .\nNo .\n", "context_agnostic/ru_train": "Да .\nНет .\n"}
    for split in ("train", "dev", "test"):
        files[f"context_aware/en_{split}"] = f"{split} _eos b\nc _eos d\ne _eos f\n"
        files[f"context_aware/ru_{split}"] = "а _eos б\nв _eos г\nд е\n"
    site.publish(url_of("opensubtitles-en-ru", "in_context.zip?dl=1"), zipped(files))
    repairs = {"docrepair/train.src": "not this\n", "docrepair/train.dst": "эту урод `скую _eos да\nнет\n"}
    site.publish(url_of("opensubtitles-en-ru", "docrepair.zip?dl=1"), zipped(repairs))
    cli("fetch", "opensubtitles-en-ru")
    assert_complete("opensubtitles_en_ru", data)
    assert len(site.requests) == 2
    assert lines("opensubtitles-en-ru/sentences/train.ru") == ["Да .", "Нет ."]
    assert not (data / "opensubtitles-en-ru/sentences/train.docids").exists()
    assert documents("opensubtitles-en-ru/documents/dev", "en", "ru") == [["dev|а", "b|б"], ["c|в", "d|г"], ["e f|д е"]]
    assert documents("opensubtitles-en-ru/mono/train", "ru") == [["эту уродскую", "да"], ["нет"]]


def test_wmt17_en_de(site, cli, data, documents, lines):
    stems = {
        "europarl-v7.tgz": "training/europarl-v7",
        "commoncrawl.tgz": "commoncrawl",
        "nc-v12.tgz": "training/news-commentary-v12",
        "rapid2016.tgz": "rapid2016",
    }
    for ending, stem in stems.items():
        files = {f"{stem}.fr-en.en": "no\n", f"{stem}.de-en.de": "a\nb\n", f"{stem}.de-en.en": f"stray\rCR\n{stem}\n"}
        site.publish(url_of("wmt17-en-de", ending), tarred(files))
    for year in range(16, 20):
        stem = f"{'sgm' if year == 19 else 'test'}/newstest20{year}"
        files = {
            f"{stem}-ende-src.en.sgm": sgml("srcset", [f"{year}", "R&D"], ["c"]),
            f"{stem}-ende-ref.de.sgm": sgml("refset", ["A", "F&E"], ["C"]),
            f"{stem}-deen-src.de.sgm": sgml("srcset", ["Deutsch"]),
            f"{stem}-deen-ref.en.sgm": sgml("refset", ["English"]),
        }
        site.publish(f"https://data.statmt.org/wmt{year}/translation-task/test.tgz", tarred(files))
    articles = [[base64.b64encode(x.encode()) for x in (text, "whole")] for text in ("Eins.\nZwölf.\n", "Drei.")]
    crawl = b"".join(b"20170101\t%s\t%s\n" % tuple(article) for article in articles)
    site.publish("https://data.statmt.org/news-crawl/doc/de/news-docs.2017.de.filtered.gz", gzip.compress(crawl))
    for name in ("wmt17-en-de", "newscrawl2017-de", "wmt19/de-en"):
        cli("fetch", name)
    assert_complete("wmt17_en_de", data)
    assert lines("wmt17-en-de/train.en") == [line for stem in stems.values() for line in ("stray CR", stem)]
    assert not (data / "wmt17-en-de/train.docids").exists()
    assert documents("wmt17-en-de/newstest2018", "en", "de") == [["18|A", "R&D|F&E"], ["c|C"]]
    assert documents("wmt17-en-de/newstest2019-reversed", "en", "de") == [["English|Deutsch"]]
    assert documents("wmt19/de-en/test", "de", "en") == [["Deutsch|English"]]
    assert documents("newscrawl2017-de/train", "de") == [["Eins.", "Zwölf."], ["Drei."]]


def test_an_xml_test_set_has_the_reference_that_sacrebleu_scores_with(site, cli, lines):
    def document(attributes, *translators):
        references = (f'<ref lang="en" translator="{x}"><p><seg id="1">by {x}</seg></p></ref>' for x in translators)
        return f'<doc {attributes}><src lang="cs"><p><seg id="1">Ahoj</seg></p></src>{"".join(references)}</doc>'

    body = document('id="a"', "A", "B") + document('id="b" testsuite="x"', "B") + document('id="c"')
    files = {
        "wmt22-news-systems-1.1/xml/wmttest2022.cs-en.all.xml": f"<dataset><collection>{body}</collection></dataset>"
    }
    site.publish(url_of("wmt22/cs-en", "v1.1.tar.gz"), tarred(files))
    cli("fetch", "wmt22/cs-en")
    assert [lines(f"wmt22/cs-en/test.{suffix}") for suffix in ("cs", "en", "docids")] == [["Ahoj"], ["by B"], ["a"]]


def test_opus_de_en(site, cli, data, lines):
    names = [
        f"{domain}/{split}.{language}"
        for domain in ("all", "it", "koran", "law", "medical", "subtitles")
        for split in ("train", "dev", "test")
        for language in ("de", "en")
    ]
    site.publish(url_of("opus-de-en", ".tar.xz"), tarred({f"opus_robustness_data/{x}": f"{x}\n" for x in names}, "xz"))
    cli("fetch", "opus-de-en/it")
    assert [path.name for path in (data / "opus-de-en").iterdir()] == ["it"]
    cli("fetch", "opus-de-en")
    assert_complete("opus_de_en", data)
    assert [lines(f"opus-de-en/{name}") for name in names[6:]] == [[name] for name in names[6:]]


def test_allegra_de_rm(site, cli, data, lines):
    numbers = [str(number) for number in range(domains.BLOG_DEV_LINES + 2)]
    texts = {"law/train": "a", "law/dev": "b", "law/test": "c", "blogs/dev": "\n".join(numbers), "blogs/test": "d"}
    files = {f"preprocessed/{name}.{language}": text for name, text in texts.items() for language in ("de", "rm")}
    site.publish(url_of("allegra-de-rm", "/preprocessed.tar.gz"), tarred(files))
    cli("fetch", "allegra-de-rm")
    assert_complete("allegra_de_rm", data)
    assert [lines(f"allegra-de-rm/blogs/{x}.rm") for x in ("dev", "train")] == [numbers[:2000], numbers[2000:]]


def test_opus_documents_come_from_its_ids(site, cli, documents, monkeypatch):
    monkeypatch.setattr(opus, "MOST_SENTENCES", 2)
    ids = [f"de/{de}.xml.gz\ten/{en}.xml.gz\ts{at}\ts{at}\n" for at, (de, en) in enumerate(["aa", "aa", "aa", "ab"])]
    files = {"Books.de-en.de": "A\nB\nC\nD\n", "Books.de-en.en": "a\nb\nc\nd\n", "Books.de-en.ids": "".join(ids)}
    site.publish(BOOKS_URL, zipped(files))
    cli("fetch", BOOKS)
    assert documents(f"{BOOKS}/train", "en", "de") == [["a|A", "b|B", "c|C"], ["d|D"]]


def test_dirty_lines_leave_a_readable_corpus_with_no_false_documents(site, cli, data, documents):
    english = b"a\n\n" + b"x" * (MAX_LINE_BYTES + 1) + b"\nbad \xff\n"
    site.publish(BOOKS_URL, zipped({"Books.de-en.de": "A\n\nB\nC\u2028D\n", "Books.de-en.en": english}))
    assert "over 100,000 bytes: 1." in cli("fetch", BOOKS).err
    assert documents(f"{BOOKS}/train", "en", "de") == [["a|A"], ["bad \ufffd|C\u2028D"]]
    assert not find_split(data / BOOKS / "train", "en", "de").marks_documents()


@pytest.mark.parametrize(
    ("archive", "words"),
    [
        (zipped({"Books.de-en.de": "A\nB\n", "Books.de-en.en": "a\n"}), "has 2 lines but"),
        (zipped({"Books.de-en.de": "", "Books.de-en.en": ""}), "hold no text"),
        (zipped({"Books.de-en.de": "A\n"}), "holds no Books.de-en.en"),
        (zipped({"Books.de-en.de": "A\n"})[:-30], "is damaged"),
    ],
    ids=["uneven", "empty", "one side", "cut"],
)
def test_a_bad_archive_leaves_no_folder(site, cli, data, archive, words):
    site.publish(BOOKS_URL, archive)
    cli("fetch", BOOKS, fails_with=words)
    assert not [*(data / BOOKS).parent.iterdir(), *data.rglob("Books.de-en.*")]


def test_a_bad_line_of_news_crawl_is_named(site, cli):
    site.publish(url_of("newscrawl2017-de", ".gz"), gzip.compress(b"20170101\tYQ==\tYQ==\nplain text\n"))
    cli("fetch", "newscrawl2017-de", fails_with="Line 2 of")


def test_an_archive_cannot_write_outside_its_folder(site, cli, tmp_path, lines):
    names = ["../../Books.de-en.de", f"{tmp_path}/Books.de-en.en", "../../escaped"]
    site.publish(BOOKS_URL, zipped(dict.fromkeys(names, "text\n")))
    cli("fetch", BOOKS)
    assert lines(f"{BOOKS}/train.de") == ["text"]
    assert not [*tmp_path.rglob("escaped"), *tmp_path.rglob("Books.de-en.*")]


def test_a_link_in_an_archive_is_not_followed(site, cli, write):
    packed, link = io.BytesIO(), tarfile.TarInfo("preprocessed/law/train.de")
    link.type, link.linkname = tarfile.SYMTYPE, str(write("private", "text"))
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(link)
    site.publish(url_of("allegra-de-rm", ".tar.gz"), packed.getvalue())
    cli("fetch", "allegra-de-rm", fails_with="holds no law/train.de")


def test_a_wrong_checksum_stops_the_command(site, cli, data):
    site.replace(url_of("allegra-de-rm", ".tar.gz"), tarred({}))
    cli("fetch", "allegra-de-rm", fails_with="does not have the checksum git:")
    assert not (data / "allegra-de-rm").exists()


def test_a_file_fetched_by_hand_is_used_and_a_folder_is_never_replaced(site, cli, write, tmp_path):
    write("mine/OPUS-Books/v1/de-en.txt.zip", zipped({"Books.de-en.de": "A\n", "Books.de-en.en": "a\n"}))
    arguments = ("fetch", BOOKS, f"--output={tmp_path / 'out'}", f"--downloads={tmp_path / 'mine'}")
    cli(*arguments)
    assert ((tmp_path / "out" / BOOKS / "train.de").read_text(), site.requests) == ("A\n", [])
    edited = write(f"out/{BOOKS}/train.de", "edited\n")
    assert "is there already" in cli(*arguments).err
    assert edited.read_text() == "edited\n"


def test_suites_are_placed_where_the_setup_and_the_readers_look(site, cli, data):
    for file in look_up("contrastive/voita-en-ru")[1][0].files:
        site.publish(file.url, json.dumps([{"src": "a _eos b", "dst": ["а _eos б", "а _eos в"], "true_ind": 0}]))
    for file in look_up("contrastive/ctxpro")[1][0].files:
        site.publish(file.url, json.dumps([{"expected": "Sie"}]) if "/evalsets/" in file.url else "Sir.<eos>You.\n")
    cli("fetch", "contrastive/voita-en-ru")
    cli("fetch", "contrastive/ctxpro")
    paths = [data / name for name in setups.load("opensubtitles_en_ru").data.suites.split(",")]
    assert [example.right for [example] in read_suites(paths, ("en", "ru")).values()] == [("а", "б")] * 4
    [example] = read_suites([data / "contrastive/ctxpro"], ("en", "de"))["formality.opensubtitles.en-de.test"]
    assert example.source == ("Sir.", "You.")


@pytest.fixture
def publish_contrapro(site):
    def publish(*places):
        entries = [
            {"document id": f"1999_7_{film}.de", "segment id": line, "src segment": text, "ref segment": "es"}
            | {"errors": [{"contrastive": "er"}, {"contrastive": "sie"}]}
            for film, line, text in places
        ]
        site.publish(url_of("contrastive/contrapro-en-de", "/contrapro.json"), json.dumps(entries))
        rows = [(film, line) for film in (1, 2) for line in range(1, 6)]
        forms = {
            "en": "en {} {}.\n",
            "de": "de {} {}.\n",
            "ids": "de/1999/7/{0}.xml.gz\ten/1999/7/9.xml.gz\t{1}\t{1}\n",
        }
        files = {f"OpenSubtitles.de-en.{x}": "".join(form.format(*row) for row in rows) for x, form in forms.items()}
        site.publish(SUBTITLES_URL, zipped(files))

    return publish


def test_contrapro_gets_the_context_of_its_own_film(publish_contrapro, cli, data):
    publish_contrapro((2, 2, "en 2 2 ."), (1, 4, "other text"), (1, 5, "en 1 5."))
    assert "other text there: 1." in cli("fetch", "contrastive/contrapro-en-de").err
    examples = read_suites([data / setups.load("wmt17_en_de").data.suites], ("en", "de"))["contrapro"]
    assert [x.source[:-1] for x in examples] == [("en 2 1.",), (), ("en 1 2.", "en 1 3.", "en 1 4.")]
    assert examples[0].wrong == [("de 2 1.", "er"), ("de 2 1.", "sie")]


def test_contrapro_refuses_other_subtitles(publish_contrapro, cli):
    publish_contrapro((3, 2, "en 3 2."))
    cli("fetch", "contrastive/contrapro-en-de", fails_with="lacks 1 of ContraPro's 1 sentences")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("bcontrast", "The nearest is bcontrast-en-de"),
        ("opus-de-en/news", "Use opus-de-en/medical"),
        ("wmt19/en-xx", "Its pairs are: cs-de"),
        ("wmt99/en-de", "Use wmt08 to"),
        ("opus/../../en-de", "There is no corpus"),
        ("opus/Books/v1/en-en", "Name two languages"),
        ("opus/Books/v9/en-de", "HTTP 404"),
        ("huggingface:wmt14", "There is no corpus"),
    ],
)
def test_a_wrong_name(cli, name, words):
    cli("fetch", name, fails_with=words)


def test_the_list_has_licences(cli):
    assert any(x.startswith("bcontrast-en-de") and x.endswith("CC-BY-SA-4.0") for x in cli("fetch").out.splitlines())


@pytest.mark.parametrize("setup", ["opensubtitles_en_ru", "wmt17_en_de", "opus_de_en", "allegra_de_rm"])
def test_all_that_a_paper_needs_has_a_name(setup):
    named = setups.load(setup).data
    listed = ",".join(named[key] for key in ("path", "documents", "mono", "dev", "test", "suites"))
    for path in filter(None, listed.split(",")):
        assert any(f"{path}/".startswith(f"{each.name}/") for each in look_up(public_name_for(path))[1]), path


def test_a_name_is_whole_parts_of_the_path():
    assert public_name_for("/corpora/wmt22/de-en/test") == "wmt22/de-en"
    assert [*map(public_name_for, ["my-corpus", "old-wmt17-en-de", "wmt17-en-de-clean", ""])] == [None] * 4


def test_names_are_known_without_heavy_imports():
    code = "import sys, jaxdocmt.data.public, jaxdocmt.commands.fetch; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"jax", "tensorflow_datasets", "sacrebleu", "requests"} & set(modules)


def test_fetch_replaces_its_own_dataset_and_no_file_of_the_users(cli, site, data, write, monkeypatch):
    from jaxdocmt.data.public import fetching

    def export_while_the_user_writes(*arguments):
        export(*arguments)
        write(data / BOOKS / "train.en", "Mine.")

    site.publish(BOOKS_URL, zipped({"Books.de-en.en": "One.\n", "Books.de-en.de": "Eins.\n"}))
    export = fetching.export
    with monkeypatch.context() as patch:
        patch.setattr(fetching, "export", export_while_the_user_writes)
        cli("fetch", BOOKS, fails_with="has been filled")
    assert (data / BOOKS / "train.en").read_text() == "Mine."

    (data / BOOKS / "train.en").unlink()
    (dataset,) = data.glob("tensorflow_datasets/*/1.0.0")
    other_version, diary = (write(folder / "diary.txt", "Mine.") for folder in (dataset.with_name("2.0.0"), dataset))
    cli("fetch", BOOKS, fails_with="did not write")
    diary.unlink()
    cli("fetch", BOOKS)
    assert (other_version.read_text(), (data / BOOKS / "train.en").read_text()) == ("Mine.", "One.\n")
