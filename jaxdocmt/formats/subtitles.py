"""SRT and WebVTT. A sentence is translated whole, over however many cues it runs."""

import dataclasses
import functools
import html
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

from jaxdocmt.errors import listed
from jaxdocmt.files.lines import check_length, name_of
from jaxdocmt.formats.cues import CUE_TAG, Cue, find_cues
from jaxdocmt.formats.entities import with_entities
from jaxdocmt.formats.parts import Part, Segment, Source, Splice, spliced
from jaxdocmt.formats.resegmentation import in_two_lines, spread, units_of, width_of
from jaxdocmt.formats.speakers import LEAD, label_of, labels_among
from jaxdocmt.text.markup.marks import Mark, Marked, Role, joined, partners, plain, tag_mark
from jaxdocmt.text.sentences import has_letters, join_lines

LINES, WIDTH = 2, 42
MAX_CUE_BYTES = 10_000
SCENE_PAUSE, SENTENCE_PAUSE, MOST_TURNS = 10, 3, 8  # Seconds that end each; and a limit for text with no full stops.
_NEW_SPEAKER = re.compile(rf"(?:{CUE_TAG.pattern}|\s)*(?:<v[ .]|[-–—](?!\d)|>>|&gt;&gt;)")
_CAPTION = re.compile(r"\[[^\[\]]++\]|[(（][^()（）]++[)）]")
_AFTER_CAPTION = re.compile(r"(?:</\w+>|[\s:])*")
_NOTES = ("♪", "♫", "♬")
_QUOTED = re.compile(r'["“„«][^"“”„«»]+["”“»]')
_DOTS = ("...", "…")


@dataclasses.dataclass(eq=False)
class _Turn:
    """A caption or what one speaker says in one cue, and what stands around it whatever the words are."""

    cue: Cue
    new_speaker: bool
    speaker: str  # A name or a voice tag, if it has one.
    alone: bool  # A caption or a sung line is no part of any sentence.
    opens_line: bool
    lead: list[str | Mark]
    content: list[str | Mark]
    trail: list[str | Mark]


def read_subtitles(source: Source, vtt: bool) -> Iterator[Part]:
    text = source.text()
    runs = [(cue, _runs(cue)) for cue in find_cues(text, source, vtt)]
    for cue, own_runs in runs:
        check_length("".join(own_runs), f"The cue at line {cue.line:,} of {name_of(source.path)}", MAX_CUE_BYTES)
    labels = labels_among([_without_tags(run) for _, own_runs in runs for run in own_runs])
    cues = [(cue, [*_turns(cue, own_runs, labels, vtt)]) for cue, own_runs in runs]
    sentences = _sentences([turn for _, turns in cues for turn in turns])
    silences = itertools.accumulate((own[-1].cue.ends for own in sentences), max, initial=-math.inf)
    segments = [
        Segment(
            joined([item for turn in own for item in (" ", *turn.content)][1:]),
            own[0].cue.line,
            opens_document=own[0].cue.begins - silent_since >= SCENE_PAUSE,
            spoken=True,
        )
        for silent_since, own in zip(silences, sentences, strict=False)
    ]

    def write(translations: Sequence[Marked]) -> str:
        new, splices, overfull = dict[_Turn, Marked](), [], []
        for own, segment, translation in zip(sentences, segments, translations, strict=True):
            if translation is not segment.content:
                new.update(zip(own, spread(translation, [1 + len(plain(x.content)) for x in own]), strict=True))
        for cue, turns in cues:
            if any(turn in new for turn in turns):
                lines = _lines(turns, new)
                written = source.saved.newline.join(_render(line, vtt) for line in lines)
                splices.append(Splice(cue.lines[0].start(), cue.lines[-1].end(1), written))
                overfull += [cue.line] * (len(lines) > LINES or any(width_of(units_of(x)) > WIDTH for x in lines))
        if overfull:
            places = listed(overfull, 20)
            source.warnings.append(
                f"Cues that do not fit {LINES} lines of {WIDTH} characters, by the input's line: {places}."
            )
        return spliced(text, splices)

    yield Part(segments, write)


read_srt, read_vtt = (functools.partial(read_subtitles, vtt=vtt) for vtt in (False, True))


def _runs(cue: Cue) -> list[str]:
    """Returns a cue's lines, joined where they are only wrapped. Speakers, captions and lyrics stay apart."""
    runs: list[list[str]] = []
    last = last_words = ""
    for line in (line[1].strip() for line in cue.lines):
        words = _without_tags(line)
        apart = (
            (last.endswith(">") and line.startswith("<"))
            or (_QUOTED.fullmatch(last) and line[:1].isupper())
            or last_words.endswith((*_NOTES, "]"))
            or words.startswith((*_NOTES, "# ", "["))
            or any(_CAPTION.fullmatch(x) for x in (last_words, words))
        )
        if not runs or apart or _NEW_SPEAKER.match(line) or label_of(words):
            runs.append([])
        runs[-1].append(line)
        last, last_words = line, words
    return [*map(join_lines, runs)]


def _without_tags(text: str) -> str:
    return CUE_TAG.sub("", text).strip()


def _turns(cue: Cue, runs: Sequence[str], labels: Mapping[str, list[tuple[int, int]]], vtt: bool) -> Iterator[_Turn]:
    for run in runs:
        label = label_of(_without_tags(run))
        for at, (text, is_caption) in enumerate(_with_captions_apart(run, f"{label}:" if label else "")):
            name = label if label in labels and not at else ""
            lead, content, trail = _peeled(_items(text, vtt), name, is_caption)
            voices = [x.value for x in lead if isinstance(x, Mark) and x.name == "v"]
            sung = any(note in text for note in _NOTES) or _without_tags(text).startswith("# ")
            new_speaker = bool(not at and (label or _NEW_SPEAKER.match(text)))
            speaker = "".join([*voices, _CAPTION.sub("", name).strip()])
            turn = _Turn(cue, new_speaker, speaker, is_caption or sung, not at, lead, content, trail)
            yield from _with_label_apart(turn, name, labels.get(name, []))


def _with_label_apart(turn: _Turn, label: str, intervals: Sequence[tuple[int, int]]) -> Iterator[_Turn]:
    """Yields a turn for each interval of the label that is to be translated, and then the turn that follows it."""
    at = next((at for at, item in enumerate(turn.lead) if isinstance(item, str) and label in item), None)
    if intervals and at is not None:
        before, _, after = str(turn.lead[at]).partition(label)
        lead, done = [*turn.lead[:at], before], 0
        for start, stop in intervals:
            yield dataclasses.replace(
                turn, alone=True, lead=[*lead, label[done:start]], content=[label[start:stop]], trail=[]
            )
            lead, done, turn.opens_line = [], stop, False
        turn.lead = joined([*lead, label[done:], after, *turn.lead[at + 1 :]])
    yield turn


def _with_captions_apart(run: str, label: str) -> list[tuple[str, bool]]:
    """Cuts off a caption that stands before or after the speech. Says of each piece whether it is a caption."""

    def is_silent(text: str) -> bool:
        return not any(map(str.isalnum, _without_tags(text).replace(label, "", 1)))

    captions, cuts = [*_CAPTION.finditer(run)], list[tuple[str, bool]]()
    start = 0
    while captions and is_silent(run[start : captions[0].start()]) and len(cuts) < MOST_TURNS:
        stop = next(_AFTER_CAPTION.finditer(run, captions.pop(0).end())).end()
        stop = len(run) if is_silent(run[stop:]) and not captions else stop
        cuts.append((run[start:stop], True))
        start = stop
    if captions and is_silent(run[captions[-1].end() :]):
        speech = run[start : captions[-1].start()]
        # Parentheses inside a sentence are part of it.
        if captions[-1][0][0] == "[" or captions[-1][0].isupper() or _without_tags(speech).endswith((*".!?…",)):
            return [*cuts, (speech, False), (run[captions[-1].start() :], True)]
    return [*cuts, (run[start:], False)] if run[start:] else cuts


def _items(text: str, vtt: bool) -> Marked:
    items: list[str | Mark] = []
    for index, piece in enumerate(CUE_TAG.split(text)):
        if index % 2:
            items.append(tag_mark(piece) if re.match("</?[A-Za-z]", piece) else Mark(piece, Role.POINT))
        else:  # The three that WebVTT requires are written again wherever they stand.
            items += with_entities(piece, as_text=("&amp;", "&lt;", "&gt;")) if vtt else [piece]
    return joined(items)


def _peeled(items: Marked, name: str, is_caption: bool) -> tuple[list[str | Mark], list[str | Mark], list[str | Mark]]:
    """Returns the dashes, notes, brackets, speaker's name and tags before the text; the text; and what follows it."""
    pieces, spoken = list[str | Mark](), list[int]()
    for item in items:
        if isinstance(item, Mark):
            spoken += [len(pieces)] * (item.role is Role.CHARACTER and item.name.isprintable())
            pieces.append(item)
            continue
        start = _lead_end(item, 0)
        if name and item.startswith(name, start):
            start, name = start + len(name), ""
        if not spoken:
            start = _lead_end(item, start + item.startswith(":", start))
            start += is_caption and item.startswith(("[", "(", "（"), start)
        words = item[start:].rstrip(" ♪♫♬" + "])）:" * is_caption)
        words = words[:-2] if words.endswith(" #") else words
        pieces += filter(None, [item[:start]])
        spoken += [len(pieces)] * bool(words)
        pieces += filter(None, [words, item[start + len(words) :]])
    if not spoken:
        return pieces, [], []
    inside, pairs = set(pieces[spoken[0] : spoken[-1]]), partners(pieces)
    held = spoken + [at for at, x in enumerate(pieces) if isinstance(x, Mark) and pairs.get(x) in inside]
    return pieces[: min(held)], joined(pieces[min(held) : max(held) + 1]), pieces[max(held) + 1 :]


def _lead_end(text: str, at: int) -> int:
    return next(LEAD.finditer(text, at)).end()


def _sentences(turns: Sequence[_Turn]) -> list[list[_Turn]]:
    """Groups the turns into sentences. One goes on past a caption or a sung line, but not past a pause or a speaker."""
    sentences, spoken = list[list[_Turn]](), list[_Turn]()  # The second is the sentence that may yet go on.
    for before, turn in itertools.pairwise([*turns[:1], *turns]):
        same_speaker = not turn.new_speaker or (spoken and turn.speaker and turn.speaker == spoken[-1].speaker)
        if not same_speaker or turn.cue.begins - before.cue.ends >= SENTENCE_PAUSE:
            spoken = []
        if not has_letters(plain(turn.content)):
            continue
        if turn.alone:
            sentences.append([turn])
        elif 0 < len(spoken) < MOST_TURNS and _continues(spoken[-1], turn):
            _set_dots_aside(spoken[-1], turn)
            spoken.append(turn)
        else:
            sentences.append(spoken := [turn])
    return sentences


def _continues(before: _Turn, turn: _Turn) -> bool:
    ending, opening = plain(before.content), plain(turn.content)
    if turn.cue.begins - before.cue.ends >= SCENE_PAUSE:
        return False
    if ending.endswith(_DOTS):
        return opening.startswith(_DOTS) or opening[0].islower()
    in_a_word = unicodedata.category(ending[-1])[0] in "LMN"  # A decomposed accent or a vowel sign is a mark.
    return in_a_word or ending[-1] in ",;:،、，" or (ending[-1] not in ".!?" and opening[0].islower())


def _set_dots_aside(before: _Turn, turn: _Turn) -> None:
    """Takes the ellipses between two turns out of their text, since they only say that the sentence goes on."""
    for dots in _DOTS:
        if isinstance(last := before.content[-1], str) and last.endswith(dots):
            before.content[-1], before.trail = last.removesuffix(dots).rstrip(), [dots, *before.trail]
        if isinstance(first := turn.content[0], str) and first.startswith(dots):
            turn.content[0], turn.lead = first.removeprefix(dots).lstrip(), [*turn.lead, dots]


def _lines(turns: Sequence[_Turn], new: Mapping[_Turn, Marked]) -> Sequence[Marked]:
    lines: list[list[str | Mark]] = []
    for turn in turns:
        if turn.opens_line:
            lines.append([])
        lines[-1] += [*turn.lead, *new.get(turn, turn.content), *turn.trail]
    return in_two_lines(lines[0], WIDTH) if len(lines) == 1 else lines


def _render(line: Marked, vtt: bool) -> str:
    """Returns a line as its format writes it. SRT has no escapes, so an arrow that would mark times is replaced."""
    escape = functools.partial(html.escape, quote=False) if vtt else lambda text: text.replace("-->", "→")
    return "".join(escape(item) if isinstance(item, str) else item.value for item in joined(line))
