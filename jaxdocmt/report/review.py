"""`translate --report`: a page for whoever reviews a translation, with the doubtful sentences first."""

import dataclasses
import itertools
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxdocmt.errors import require
from jaxdocmt.evaluation.hallucination import Checker, Finding
from jaxdocmt.files.atomic import atomic_file
from jaxdocmt.files.lines import STDIN, name_of
from jaxdocmt.formats.pages import render
from jaxdocmt.memory.wording import spelling_of, text_of
from jaxdocmt.metrics.reasons import Kind
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.report.differences import counterparts, differences, tokens_of
from jaxdocmt.systems.aids import PathLike
from jaxdocmt.systems.sentence_pairs import SentencePair, TranslatedFile
from jaxdocmt.systems.side_outputs import SavedMemory, SideOutput
from jaxdocmt.systems.system import System
from jaxdocmt.systems.warnings import KINDS
from jaxdocmt.text.documents import Row, in_blocks
from jaxdocmt.text.guidance import Guidance
from jaxdocmt.text.languages import writing_direction
from jaxdocmt.text.markup.marks import Mark, Marked, Role, joined
from jaxdocmt.text.markup.stand_ins import find_stand_ins
from jaxdocmt.text.sentences import has_letters, join_sentences

LONGEST_TAG = 40  # The characters that are shown of one, such as a link's address.
LONGEST_SCORED = 2000  # In characters. Longer text without a full stop is checked without the model.
WORTH_A_NOTE = 200  # Sentences, whose check takes a while.
_SIGNATURE = b'<meta name="generator" content="jaxdocmt review">'
_GRAVEST_FIRST = [kind.name.lower() for kind in Kind]

_log = logging.getLogger(__name__)


class Piece(NamedTuple):
    text: str
    kind: str = ""  # "tag" or "changed".


class Doubt(NamedTuple):
    label: str
    sentence: str

    @property
    def rank(self) -> int:
        return _GRAVEST_FIRST.index(self.label) if self.label in _GRAVEST_FIRST else len(_GRAVEST_FIRST)


class Shown(NamedTuple):
    """A sentence as the page shows it."""

    number: int  # In the whole report.
    file: TranslatedFile
    pair: SentencePair
    source: list[Piece]
    target: list[Piece]
    draft: list[Piece]  # Only if context changed it.
    doubts: list[Doubt]
    risk: float

    @property
    def reused(self) -> bool:
        return bool(self.pair.known and self.pair.known.memory)

    @property
    def urgency(self) -> tuple[bool, int, int, float]:
        """What sorts first is to be checked first. What a person has translated or corrected comes last."""
        return bool(self.pair.known and not self.pair.known.machine), self.doubts[0].rank, -len(self.doubts), -self.risk


class Review(SideOutput):
    flag = "--report"

    def __init__(self, path: Path, title: str) -> None:
        require(path != STDIN and not path.is_dir(), f"--report is {path}. Give a file's name, such as report.html.")
        super().__init__(path)
        self._title, self._numbers = title, itertools.count(1)
        self._files = list[tuple[TranslatedFile, list[Shown]]]()
        self._checker: tuple[System, Checker] | None = None

    def is_from_a_run(self) -> bool:
        if not self.path.is_file():
            return False
        with open(self.path, "rb") as file:
            return _SIGNATURE in file.read(1000)

    def add(self, file: TranslatedFile, system: System, guidance: Guidance) -> None:
        if not self._checker or self._checker[0] is not system:
            self._checker = system, _checker_of(system)
        self._files.append((file, reviewed(file, system, self._checker[1], guidance, self._numbers)))

    def write(self, failed: Mapping[Path, str]) -> None:
        files = sorted(self._files, key=lambda x: x[0].name)
        sentences = [x for _, own in files for x in own]
        doubtful = sorted((x for x in sentences if x.doubts), key=lambda x: x.urgency)
        page = render(
            Path(__file__).with_name("review.html"),
            title=self._title,
            files=files,
            failed=failed,
            doubtful=doubtful,
            labels=Counter(doubt.label for x in doubtful for doubt in x.doubts).most_common(),
            total=len(sentences),
            changed=sum(bool(x.draft) for x in sentences),
            reused=sum(x.reused for x in sentences),
            direction=writing_direction,
            kinds_among=_kinds_among,
        )
        with atomic_file(self.path) as file:
            file.buffer.write(page.encode(errors="replace"))  # A file's name may not be Unicode.
        _log.info(f"To check: {len(doubtful):,} of {len(sentences):,} sentences. See {self.path}.")


def reviewed(
    file: TranslatedFile, system: System, checker: Checker, guidance: Guidance, numbers: Iterator[int]
) -> list[Shown]:
    """Returns a file's sentences, each with the reasons to doubt it and the words that context changed."""
    pairs = [x for x in file.pairs if has_letters(text_of(x.source)) or text_of(x.source) != text_of(x.target)]
    if len(pairs) >= WORTH_A_NOTE:
        _log.info(f"Checking {len(pairs):,} sentences for the report.")
    if system.most_context and "draft" not in system.parts:
        pairs = _with_drafts(pairs, system, guidance)
    rows = [Row((text_of(x.source), text_of(x.target)), True, guidance=guidance) for x in pairs]
    findings = zip(pairs, _findings(checker, rows), strict=True)
    return [_shown(next(numbers), file, pair, finding) for pair, finding in findings]


def side_outputs(input: Path, save_memory: PathLike | None, report: PathLike | None) -> list[SideOutput]:
    """Returns what the options of these names ask for."""
    title = name_of(input) if input == STDIN else input.resolve().name
    return [
        *([SavedMemory(Path(save_memory))] if save_memory else []),
        *([Review(Path(report), title)] if report else []),
    ]


def _kinds_among(sentences: Sequence[Shown]) -> list[str]:
    """Returns the page's filters that show any of these sentences."""
    found = ({"doubtful": x.doubts, "changed": x.draft, "reused": x.reused} for x in sentences)
    return sorted({kind for own in found for kind, present in own.items() if present})


def _with_drafts(pairs: Sequence[SentencePair], system: System, guidance: Guidance) -> list[SentencePair]:
    """A system that translates whole windows writes no drafts, so here it translates each sentence alone."""
    sources = [*dict.fromkeys(source for pair in pairs for source, _ in pair.written)]
    guidance = dataclasses.replace(guidance, folder_terms=None)  # The folder's later files must not learn from these.
    alone = system.translate_lines(in_blocks(Row((source,), True, guidance=guidance) for source in sources))
    drafts = {source: translation.text for source, translation in zip(sources, alone, strict=True)}
    return [pair._replace(written=[(x, y._replace(draft=drafts[x])) for x, y in pair.written]) for pair in pairs]


def _checker_of(system: System) -> Checker:
    """Returns the checker that `jaxdocmt check` would use."""
    if not system.origin:
        return Checker.of(system)
    return Checker.load(system.origin, Direction(*system.languages), getattr(system, "dtype", None), system)


def _findings(checker: Checker, rows: Sequence[Row]) -> Iterator[Finding]:
    for too_long, own in itertools.groupby(rows, lambda row: max(map(len, row.texts)) > LONGEST_SCORED):
        yield from (checker.without_model() if too_long else checker).check_lines(in_blocks(own))


def _shown(number: int, file: TranslatedFile, pair: SentencePair, finding: Finding) -> Shown:
    written = join_sentences((x.text for _, x in pair.written), file.languages[1])
    draft = join_sentences((x.draft or x.text for _, x in pair.written), file.languages[1])
    shown_draft = [Piece(text, "changed" * differs) for text, differs in _draft(draft, written, pair.target)]
    source, target = _pieces(pair.source), _pieces(pair.target, written, draft)
    return Shown(number, file, pair, source, target, shown_draft, _doubts(pair, finding), finding.risk or 0.0)


def _doubts(pair: SentencePair, finding: Finding) -> list[Doubt]:
    """Returns what `check` finds, and the run's own warnings that say more than that."""
    doubts = [Doubt(x.label, x.sentence) for x in finding.reasons]
    found = {x.label for x in doubts}
    warnings = (Doubt(KINDS.get(x, "warning"), f"{x[0].upper()}{x[1:]}.") for x in sorted(pair.warnings))
    return sorted([*doubts, *(x for x in warnings if x.label not in found)], key=lambda x: x.rank)


def _draft(draft: str, written: str, target: Marked) -> list[tuple[str, bool]]:
    """Returns the draft if context changed it, with an ellipsis where a stand-in held a placeholder's place."""
    if draft == written:
        return []
    stand_ins = {x[0] for x in find_stand_ins(written)} - {x[0] for x in find_stand_ins(text_of(target))}

    def readable(text: str) -> str:
        return "".join("…" if token in stand_ins else token for token in tokens_of(text))

    return differences(readable(draft), readable(written))


def _pieces(marked: Marked, written: str = "", draft: str = "") -> list[Piece]:
    """Returns a text with its tags, and with the words marked that the system has `written` but its draft lacks."""
    items = joined(x.name if isinstance(x, Mark) and x.role is Role.CHARACTER else x for x in marked)
    pieces = [Piece(x) if isinstance(x, str) else Piece(_shortened(spelling_of(x)), "tag") for x in items]
    if written == draft:
        return pieces
    tokens = [Piece(y, x.kind) for x in pieces for y in ([x.text] if x.kind else tokens_of(x.text))]
    runs = itertools.groupby(_with_changes(tokens, tokens_of(written), tokens_of(draft)), lambda x: x.kind)
    return [Piece("".join(x.text for x in run), kind) for kind, run in runs]


def _with_changes(tokens: Sequence[Piece], written: list[str], draft: list[str]) -> Iterator[Piece]:
    """The tokens are those that were written, but with tags and placeholders, which are no changes."""
    in_written, in_draft = counterparts([x.text for x in tokens], written), counterparts(written, draft)
    for at, token in enumerate(tokens):
        yield Piece(token.text, "changed") if at in in_written and in_written[at] not in in_draft else token


def _shortened(tag: str) -> str:
    return tag if len(tag) <= LONGEST_TAG else f"{tag[: LONGEST_TAG - 2]}…{tag[-1]}"
