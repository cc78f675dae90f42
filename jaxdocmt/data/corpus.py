"""Finds and reads parallel text: `<prefix>.<lang>` for two languages, and perhaps `<prefix>.docids`."""

import dataclasses
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxdocmt.errors import UserError
from jaxdocmt.files.lines import clean
from jaxdocmt.text.documents import Row, read_rows

DATA_VARIABLE = "JAXDOCMT_DATA"


@dataclasses.dataclass(frozen=True)
class Split:
    """One split of a corpus."""

    source: Path
    target: Path
    doc_ids: Path | None = None
    encoding: str = "utf-8"
    repeats: int = 1  # In each epoch of training.
    max_words: int = 0  # A pair with more on a side is dropped. 0 is no limit.
    references: tuple[Path, ...] = ()  # Besides the target, to score against.
    verdicts: Path | None = None  # A byte for each line, which is 0 if cleaning keeps it.
    lower_case: bool = False  # Read all of its text in lower case.

    @property
    def files(self) -> list[Path]:
        return [self.source, self.target, *filter(None, [self.doc_ids]), *self.references]

    def reversed(self) -> "Split":
        return dataclasses.replace(self, source=self.target, target=self.source, references=())

    def target_alone(self) -> "Split":
        """Returns the target as monolingual text, which is a split with one file on both sides."""
        return dataclasses.replace(self, source=self.target, references=())

    def pairs(self, dropped: Counter[str] | None = None) -> Iterator[Row]:
        """Yields the cleaned pairs. One that is dropped is counted in `dropped`, and ends its document."""
        return filter(None, self.pair_of_each_line(dropped))

    def pair_of_each_line(self, dropped: Counter[str] | None = None) -> Iterator[Row | None]:
        after_gap = False
        verdicts = itertools.chain.from_iterable(_blocks(self.verdicts)) if self.verdicts else itertools.repeat(0)
        for row, verdict in zip(self._rows(), verdicts, strict=False):
            row = row._replace(texts=tuple(map(str.lower, row.texts))) if self.lower_case else row
            texts = tuple(map(clean, row.texts[:2]))
            too_long = self.max_words and any(len(text.split()) > self.max_words for text in texts)
            usable = all(texts) and not too_long
            kept = usable and not verdict
            yield Row(texts, row.opens_document or after_gap, references=row.texts[2:]) if kept else None
            if any(texts) and not usable and dropped is not None:
                dropped[f"a side has over {self.max_words} words" if too_long else "one side is blank"] += 1
            after_gap = not kept

    def marks_documents(self) -> bool:
        """Whether there are ids, or a blank line between two pairs."""
        if self.doc_ids:
            return True
        written = (row for row in self._rows() if not row.blank)
        next(written, None)
        return any(row.opens_document for row in written)

    def _rows(self) -> Iterator[Row]:
        return read_rows(
            [self.source, self.target, *self.references], self.doc_ids, self.encoding, "--config.data.encoding"
        )


def _blocks(path: Path) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(1 << 16), b"")


def locate(path: str | Path) -> Path:
    """Returns the path as given or, if that does not exist, under the folder that JAXDOCMT_DATA names."""
    path = Path(path).expanduser()
    shared = Path(os.environ.get(DATA_VARIABLE, ".")) / path
    return shared if not path.exists() and shared.exists() else path


def find_split(prefix: Path, source_lang: str, target_lang: str, encoding: str = "utf-8") -> Split | None:
    """Returns the files with this prefix as a split, or `None` if neither side is there."""
    source, target = (find_file(prefix, lang) for lang in (source_lang, target_lang))
    if source and target:
        return Split(source, target, find_file(prefix, "docids"), encoding)
    if source or target:
        raise UserError(
            f"Found {source or target} but no {prefix}.{target_lang if source else source_lang}.\n"
            "Add it, or set data.source_lang and data.target_lang to the files' suffixes."
        )
    return None


def find_file(prefix: Path, suffix: str) -> Path | None:
    """Returns the file `prefix.suffix` if there is one, in any case of letters and perhaps gzipped."""
    name = f"{prefix.name}.{suffix}".lower()
    siblings = sorted(prefix.parent.iterdir()) if prefix.parent.is_dir() else []
    found = [path for path in siblings if path.name.lower() in (name, f"{name}.gz")]
    if len(found) > 1:
        raise UserError(f"Both {found[0]} and {found[1]} exist. Keep the one that you mean.")
    return found[0] if found else None


def short_names(prefixes: Sequence[Path]) -> list[str]:
    """Returns each prefix's last part, with as many folders before it as it takes to tell it from the others."""

    def ending(prefix: Path, parts: int) -> str:
        return str(Path(*prefix.parts[-parts:]))

    def name(prefix: Path) -> str:
        unique = (
            ending(prefix, parts)
            for parts in range(1, len(prefix.parts))
            if all(ending(other, parts) != ending(prefix, parts) for other in prefixes if other != prefix)
        )
        return next(unique, str(prefix))

    return list(map(name, prefixes))
