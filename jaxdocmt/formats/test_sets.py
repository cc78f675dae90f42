"""Lines up translations with their references, whatever their formats."""

import itertools
from collections.abc import Iterator, Sequence

from jaxdocmt.errors import require
from jaxdocmt.formats.parts import SYSTEM, Entry
from jaxdocmt.formats.scored import OF_ONE_LANGUAGE, SUBTITLES, TABLES, Scored
from jaxdocmt.formats.scored_folders import files_alike
from jaxdocmt.formats.scored_tables import entries_of_tables
from jaxdocmt.formats.tsv import SAMPLE_ROWS
from jaxdocmt.text.documents import Row, rows_of
from jaxdocmt.text.sentences import has_letters


def read_test_set(
    hyps: Sequence[Scored], refs: Sequence[Scored], doc_ids: Scored | None, system: str | None
) -> Iterator[Row]:
    """Returns a row for each segment: the first translation, a reference, and any other translations."""
    files = [*refs, *hyps]
    ids = [doc_ids] if doc_ids else []
    if any(file.is_folder for file in files):
        require(not doc_ids, "In folders, each file is a document. Leave out --doc_ids.")
        rows = [
            row for own in files_alike(files) for row in read_test_set(own[len(refs) :], own[: len(refs)], None, system)
        ]
        return _with_equal_references(rows)
    _require_comparable(files)
    if all(file.format == "lines" for file in files):
        columns = [(str(file), file.lines()) for file in (hyps[0], refs[0], *hyps[1:], *refs[1:], *ids)]
        lines = rows_of(columns, bool(ids))
        return (row._replace(texts=row.texts[: len(hyps) + 1], references=row.texts[len(hyps) + 1 :]) for row in lines)
    return _with_equal_references(_from_entries(hyps, refs, ids, system))


def _require_comparable(files: Sequence[Scored]) -> None:
    for file in files:
        require(
            not file.is_source or file.format in OF_ONE_LANGUAGE,
            f"--source is {file}, whose format can hold translations too. Give the sources alone, one a line.",
        )
        require(
            not file.source.field or file.format in (*TABLES, "jsonl"),
            f"{file.flag('field')} is for JSON Lines and tables, and {file} is read as {file.format}.",
        )
        require(
            file.format != "lines" or file.asked_format or all(x.format != "markdown" for x in files),
            f"{file} is to be compared with Markdown. If it is Markdown too, give {file.flag('format')}=markdown.\n"
            f"If it has a line of plain text for each paragraph and heading, give {file.flag('format')}=lines.",
        )


def _from_entries(
    hyps: Sequence[Scored], refs: Sequence[Scored], ids: Sequence[Scored], system: str | None
) -> list[Row]:
    scored = [*refs, *hyps]
    all_tables = all(file.format in TABLES and not file.source.field for file in scored)
    files = [*zip(scored, entries_of_tables(scored) if all_tables else map(Scored.entries, scored), strict=True)]
    lead, entries = next(file for file in files if file[0].format != "lines")
    columns = [_lined_up(file, own, lead, entries) for file, own in files]
    names = [_system(file, own, system if at == 0 else None) for at, (file, own) in enumerate(files[len(refs) :])]
    for file, own in zip(refs, columns, strict=False):
        if file.format in TABLES:
            _require_right_way_round(file, own, [entry.targets.get(names[0], "") for entry in columns[len(refs)]])
    given = [entry.targets[""] for file in ids for entry in _lined_up(file, file.entries(), lead, entries)]
    lines = []
    for at, alike in enumerate(zip(*columns, strict=True)):
        if references := [text for entry in alike[: len(refs)] for text in entry.targets.values() if text.strip()]:
            first, *others = (
                entry.targets.get(name, "") for entry, name in zip(alike[len(refs) :], names, strict=True)
            )
            lines.append((given[at] if ids else entries[at].document, (first, references[0], *others), references[1:]))
    language = lead.source.languages[1]
    require(
        lines or not any(own for _, own in files),
        f"{', '.join(map(str, refs))} has no reference{f' in {language}' if language else ''}.",
    )
    return [
        Row(texts, opens_document=at == 0, references=tuple(further))
        for _, document in itertools.groupby(lines, lambda line: line[0])
        for at, (_, texts, further) in enumerate(document)
    ]


def _with_equal_references(rows: list[Row]) -> Iterator[Row]:
    """Gives each row as many references as any has, by adding empty ones."""
    most = max((len(row.references) for row in rows), default=0)
    return (row._replace(references=(*row.references, *[""] * (most - len(row.references)))) for row in rows)


def _lined_up(file: Scored, own: list[Entry], lead: Scored, entries: list[Entry]) -> list[Entry]:
    """Returns a file's entries in the order of the lead's. WMT's formats are matched by id, and others by position."""
    if {file.format, lead.format} <= {"sgml", "xml"} and all(entry.id for entry in own + entries):
        found = {(entry.document, entry.id): entry for entry in own}
        for entry in (entry for entry in entries if any(entry.targets.values())):
            require((entry.document, entry.id) in found, f"{file} lacks segment {entry.id} of {entry.document}.")
        return [found.get((entry.document, entry.id), Entry("", {})) for entry in entries]
    if {file.format, lead.format} <= {*SUBTITLES} or file.format == lead.format == "jsonl":
        _require_same_places(file, own, lead, entries)
    if len(written := [entry for entry in own if any(map(str.strip, entry.targets.values()))]) == len(entries):
        own = written  # Its blank lines only ended documents.
    while len(own) > len(entries) and not any(map(str.strip, own[-1].targets.values())):
        own = own[:-1]
    advice = "".join(f" {x.flag('field')} names the column to score." for x in (file, lead) if x.format in TABLES)
    require(
        len(own) == len(entries),
        f"{file} has {len(own):,} segments but {lead} has {len(entries):,}.\nGive files that match.{advice}",
    )
    _require_same_order(file, own, lead, entries)
    return own


def _require_same_places(file: Scored, own: list[Entry], lead: Scored, entries: list[Entry]) -> None:
    """Refuses files whose cues have other times, or whose records have other numbers of segments."""
    places = ([" ".join(filter(None, (x.document, x.id))) for x in each] for each in (own, entries))
    for one, other in itertools.zip_longest(*places, fillvalue="its end"):
        require(
            one == other,
            f"{file} has {one} where {lead} has {other}.\nGive files whose text is divided alike.",
        )


def _require_same_order(file: Scored, own: list[Entry], lead: Scored, entries: list[Entry]) -> None:
    """Refuses files that both hold the sources, but in different orders."""
    known = {entry.source for entry in entries if has_letters(entry.source)}
    in_place = [one.source == other.source for one, other in zip(own, entries, strict=True) if one.source in known]
    require(2 * sum(in_place) >= len(in_place), f"{file} has the sources of {lead} in another order. Sort them alike.")


def _require_right_way_round(table: Scored, entries: list[Entry], translations: list[str]) -> None:
    """Refuses a table of pairs whose source column is far more like the translations than its target column is."""

    def trigrams(texts: Sequence[str]) -> set[str]:
        text = " ".join(texts[:SAMPLE_ROWS])
        return {text[at : at + 3] for at in range(len(text) - 2)}

    own = trigrams(translations)
    sources, targets = [x.source for x in entries], ["".join([*x.targets.values()][:1]) for x in entries]
    require(
        len(own & trigrams(sources)) <= 2 * len(own & trigrams(targets)) + 5,
        f"The translation is far more like the source column of {table} than like its target column.\n"
        f"Name the reference's column with {table.flag('field')}: by its heading, or by its number if it has none.",
    )


def _system(file: Scored, entries: list[Entry], asked: str | None) -> str:
    """Returns the name of the system to score, in a file that may hold several."""
    names = [*dict.fromkeys(name for entry in entries for name in entry.targets)]
    require(names or not entries, f"{file} holds no system's translation.")
    name = asked or (names[0] if len(names) == 1 else SYSTEM)
    require(name in names or not entries, f"Give --system one of those in {file}: {', '.join(names)}.")
    return name
