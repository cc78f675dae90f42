"""The contrastive suites. Only ContraPro needs more than copying: it is published without its context."""

import json
import logging
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from jaxdocmt.data.public.opus import opus_file, unpack_opus
from jaxdocmt.data.public.sources import Suite, on_github, side_by_side
from jaxdocmt.errors import require

CONTEXT_SENTENCES = 3  # The paper's models read four at once.
_GERMAN_ENGLISH = ("de", "en")
_GERMAN_SUBTITLES = re.compile(r"(\d+)/(\d+)/(\d+)\.xml")  # The first path of a line of ids: year, film and file.

_log = logging.getLogger(__name__)


def copied_suite(name: str, repository: str, source_folder: str) -> list[Suite]:
    files = on_github(repository, source_folder)

    def place(downloads: Sequence[Path], scratch: Path, folder: Path) -> None:
        for inner, download in zip(files, downloads, strict=True):
            (folder / inner).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(download, folder / inner)

    return [Suite(name=name, files=[*files.values()], place=place)]


def contrapro() -> list[Suite]:
    files = [*on_github("ZurichNLP/ContraPro").values(), opus_file("OpenSubtitles", "v2018", _GERMAN_ENGLISH)]
    return [Suite(name="contrastive/contrapro-en-de", files=files, place=_place_contrapro)]


def _place_contrapro(downloads: Sequence[Path], scratch: Path, folder: Path) -> None:
    """Writes ContraPro with the same number of lines of context for each candidate, blank where there is none."""
    suite, subtitles = downloads
    entries = json.loads(suite.read_bytes())
    paths = unpack_opus(subtitles, scratch, "OpenSubtitles", _GERMAN_ENGLISH)
    places = [(entry["document id"], int(entry["segment id"])) for entry in entries]
    wanted = {(film, line - back) for film, line in places for back in range(CONTEXT_SENTENCES + 1)}
    found = _pairs_at(wanted, paths) if len(paths) > len(_GERMAN_ENGLISH) else {}
    contexts, lost, blank = [], 0, ("", "")
    for entry, (film, line) in zip(entries, places, strict=True):
        fits = _letters(found.get((film, line), blank)[1]) == _letters(entry["src segment"])
        before = [found.get((film, at), blank) if fits else blank for at in range(line - CONTEXT_SENTENCES, line)]
        contexts += before * (1 + len(entry["errors"]))
        lost += not fits
    require(
        lost <= len(entries) / 2,
        f"{subtitles} lacks {lost:,} of ContraPro's {len(entries):,} sentences at the places that it gives.\n"
        "Put the OpenSubtitles2018 that has an .ids file there, or fetch contrastive/contrapro-text-en-de.",
    )
    if lost:
        _log.warning(f"Examples that are left without context, since OpenSubtitles has other text there: {lost:,}.")
    shutil.copyfile(suite, folder / "contrapro.json")
    for side, language in enumerate(_GERMAN_ENGLISH):
        text = "".join(" ".join(pair[side].split()) + "\n" for pair in contexts)
        (folder / f"contrapro.context.{language}").write_bytes(text.encode())


def _pairs_at(wanted: set[tuple[str, int]], paths: Iterable[Path]) -> dict[tuple[str, int], tuple[str, str]]:
    """Finds the wanted subtitle pairs. ContraPro names a film by its German file, and counts its pairs from 1."""
    found, counts = {}, defaultdict[str, int](int)
    for german, english, ids in side_by_side(paths):
        if path := _GERMAN_SUBTITLES.search(ids):
            film = f"{'_'.join(path.groups())}.de"
            counts[film] += 1
            if (film, counts[film]) in wanted:
                found[film, counts[film]] = (german, english)
    return found


def _letters(text: str) -> str:
    """Returns the text in a form to compare, since releases of OpenSubtitles space their punctuation differently."""
    return re.sub(r"\W", "", text)
