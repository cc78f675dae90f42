"""The key of an evaluation: what was sampled, and who was asked what. It stays with the organiser."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from jaxdocmt.errors import UserError, require
from jaxdocmt.files.atomic import read_json, write_json

FORMAT_VERSION = 1
KEY, RETURNED = "key.json", "returned"
REFERENCE = "reference"  # It is rated as one more system.


class Passage(NamedTuple):
    group: str
    place: str  # Where it stands in its set.
    source: Sequence[str]
    translations: dict[str, Sequence[str]]  # By system.


class Task(NamedTuple):
    passage: int
    question: str
    systems: Sequence[str]  # In the order shown.


class Page(NamedTuple):
    id: str
    round: int
    rater: str
    tasks: Sequence[Task]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Campaign:
    protocol: str
    raters: Sequence[str]
    judgements: int  # Of each item.
    seed: int
    baseline: str
    in_domain: Sequence[str]  # Groups.
    passages: Sequence[Passage]
    pages: Sequence[Page] = ()

    def save(self, path: Path) -> None:
        passages = [passage._asdict() for passage in self.passages]
        pages = [page._asdict() for page in self.pages]
        write_json(path, {"format_version": FORMAT_VERSION, **vars(self), "passages": passages, "pages": pages})

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            fields = dict(read_json(path))
            version = fields.pop("format_version")
            require(version <= FORMAT_VERSION, f"{path} is from a newer jaxdocmt (format {version}). Upgrade.")
            passages = [Passage(**passage) for passage in fields.pop("passages")]
            pages = [Page(**page | {"tasks": [Task(*task) for task in page["tasks"]]}) for page in fields.pop("pages")]
            return cls(**fields, passages=passages, pages=pages)
        except (ValueError, KeyError, TypeError):
            raise UserError(f"{path} is not a key. Give the {KEY} that `human prepare` wrote.") from None


def find_key(ratings: Sequence[Path]) -> Path | None:
    """Returns the key in the ratings' folder or in the one above, if there is one."""
    folders = (path.resolve() if path.is_dir() else path.resolve().parent for path in ratings)
    return next((path for folder in folders for path in (folder / KEY, folder.parent / KEY) if path.is_file()), None)
