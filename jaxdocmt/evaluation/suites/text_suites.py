"""ContraPro and ContraCAT as Stojanovski et al. (2020) publish them: lines of `context <SEP> sentence`."""

import itertools
import re
from pathlib import Path

from jaxdocmt.data.corpus import find_file
from jaxdocmt.errors import UserError, require
from jaxdocmt.evaluation.suites.example import Example, Read, contrast
from jaxdocmt.files.lines import in_step

LABELS = ("sentence_groups", "genders")  # A folder with one of these files is a set.
_GENDERS, _PRONOUNS = ("m", "f", "n"), ("er", "sie", "es")


def labels_of(folder: Path) -> Path | None:
    return next(filter(None, (find_file(folder / name, "txt") for name in LABELS)), None)


def read_text_suite(labels: Path, read: Read) -> list[Example]:
    """Returns a set's examples. ContraCAT's sets of priors have no right answer, and give none."""
    files = [find_file(labels.with_name(language), "txt") for language in ("en", "de")]
    require(all(files), f"{labels.parent} needs en.txt and de.txt beside {labels.name}.")
    columns = [(str(file), read(file)) for file in files if file]
    if labels.name.lower().startswith("genders"):
        return _contracat(labels, list(in_step([*columns, (str(labels), read(labels))])))
    return _contrapro(labels, read(labels), list(in_step(columns)))


def _contrapro(labels: Path, lines: list[str], rows: list[tuple[str, ...]]) -> list[Example]:
    """Returns an example for each group of rows. `lines` has the groups' offsets, and a group's first row is right."""
    offsets = [int(line) if line.strip().isdecimal() else -1 for line in lines if line.strip()]
    require(
        offsets == sorted(set(offsets)) and offsets[:1] == [0] and offsets[-1] == len(rows),
        f"{labels} must list rising line offsets, from 0 to the {len(rows):,} lines of en.txt.",
    )
    return [
        _example(f"Line {start + 1:,} of {labels.parent}", rows[start:stop], 0, _pronoun(rows[start:stop]))
        for start, stop in itertools.pairwise(offsets)
    ]


def _contracat(labels: Path, rows: list[tuple[str, ...]]) -> list[Example]:
    """Returns an example for each three rows, which are the masculine, feminine and neuter candidates."""
    require(len(rows) % 3 == 0, f"{labels} has {len(rows):,} lines, which is not a number of triples.")
    genders, examples = [gender.strip() for *_, gender in rows[::3]], []
    if all(len(gender) != 1 for gender in genders):
        return []
    for start, gender in zip(range(0, len(rows), 3), genders, strict=True):
        if gender not in _GENDERS:
            raise UserError(f"Line {start + 1:,} of {labels} is {gender!r}. Give m, f or n.")
        right = _GENDERS.index(gender)
        examples.append(
            _example(f"Line {start + 1:,} of {labels.parent}", rows[start : start + 3], right, _PRONOUNS[right])
        )
    return examples


def _example(where: str, rows: list[tuple[str, ...]], right: int, pronoun: str | None) -> Example:
    source, *targets = (text.split("<SEP>") for text in (rows[0][0], *(row[1] for row in rows)))
    if not (source[0].strip() and targets[0][0].strip()):
        source, *targets = (document[-1:] for document in (source, *targets))
    return contrast(where, source, targets[right], targets, pronoun=pronoun)


def _pronoun(rows: list[tuple[str, ...]]) -> str | None:
    """Returns the pronoun under test: the first of the right row's in whose place a wrong row has another word."""
    words = zip(*(re.findall(r"\w+", row[1].lower()) for row in rows), strict=False)
    return next((right for right, *wrong in words if right in _PRONOUNS and set(wrong) - {right}), None)
