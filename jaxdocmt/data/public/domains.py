"""The German-English and German-Romansh domains of Müller, Rios and Sennrich (2020)."""

import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from jaxdocmt.data.public.archives import unpack
from jaxdocmt.data.public.sources import Corpus, RemoteFile, Splits, on_github, unrelated_lines

BLOG_DEV_LINES = 2000
_OPUS = "opus_robustness_data_v2.tar.xz"


def german_english() -> list[Corpus]:
    return [
        Corpus(
            name=f"opus-de-en/{domain}",
            files=[RemoteFile(f"https://files.ifi.uzh.ch/cl/archiv/2019/clcontra/{_OPUS}", _OPUS)],
            languages=("de", "en"),
            read=partial(_domain, domain, "en"),
        )
        for domain in ("medical", "it", "koran", "law", "subtitles")
    ]


def german_romansh() -> list[Corpus]:
    files, languages = [*on_github("a-rios/RumantschCorpora").values()], ("de", "rm")
    return [
        Corpus(name="allegra-de-rm/law", files=files, languages=languages, read=partial(_domain, "law", "rm")),
        Corpus(name="allegra-de-rm/blogs", files=files, languages=languages, read=_blogs),
    ]


def _domain(domain: str, target: str, downloads: Sequence[Path], scratch: Path) -> Splits:
    splits = ("train", "dev", "test")
    paths = unpack(downloads[0], scratch, [f"{domain}/{x}.{language}" for x in splits for language in ("de", target)])
    return {split: unrelated_lines(paths[2 * at : 2 * at + 2]) for at, split in enumerate(splits)}


def _blogs(downloads: Sequence[Path], scratch: Path) -> Splits:
    """Returns the blogs' splits. They have no training set, so the paper takes one from the end of dev."""
    paths = unpack(downloads[0], scratch, ["blogs/dev.de", "blogs/dev.rm", "blogs/test.de", "blogs/test.rm"])
    return {
        "train": itertools.islice(unrelated_lines(paths[:2]), BLOG_DEV_LINES, None),
        "dev": itertools.islice(unrelated_lines(paths[:2]), BLOG_DEV_LINES),
        "test": unrelated_lines(paths[2:]),
    }
