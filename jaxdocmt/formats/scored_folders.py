"""Pairs the files of a translated folder with those of a folder of references."""

import logging
from collections.abc import Iterator, Sequence

from jaxdocmt.errors import listed, require
from jaxdocmt.files.folders import is_hidden
from jaxdocmt.formats.choosing import format_in_folder
from jaxdocmt.formats.scored import Scored

_log = logging.getLogger(__name__)


def files_alike(folders: Sequence[Scored]) -> Iterator[list[Scored]]:
    """Yields the files of each name. The first folder decides, and those that `translate` would copy are left out."""
    lead, root = folders[0], folders[0].source.path
    require(all(folder.is_folder for folder in folders), "Give folders for all of the texts, or for none.")
    names = sorted(path.relative_to(root) for path in root.rglob("*") if path.is_file())
    names = [name for name in names if not is_hidden(name)]
    prose = [name for name in names if _is_prose(lead.at(root / name))]
    require(prose, f"{lead} has no file of prose to score. Name their format with {lead.flag('format')}.")
    for name in prose:
        for folder in folders:
            require((folder.source.path / name).is_file(), f"{folder} lacks {name}, which {lead} has.")
        yield [folder.at(folder.source.path / name) for folder in folders]
    others = sorted({*names} - {*prose})
    _log.info(f"Files scored: {len(prose):,}." + f" Left out, as no prose: {listed(others, 10)}." * bool(others))


def _is_prose(file: Scored) -> bool:
    return format_in_folder(file.source, file.asked_format, lambda: file.source.languages[1]) is not None
