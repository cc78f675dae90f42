"""Weaves the grammar's threads into documents and contrastive sets, and writes them as a corpus folder."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from jaxdocmt.data.synthetic.grammar import PHENOMENA, filler
from jaxdocmt.data.synthetic.lexicon import EVERYDAY, FACTORY, Lexicon, Pair
from jaxdocmt.files.atomic import write_json

LANGUAGES = ("en", "de")
SUITES, MONO, OTHER_DOMAIN = "contrastive", "mono", "factory"
NOTICE = "SYNTHETIC.txt"  # Marks the folder, wherever it is copied to.
MOST_SENTENCES = 4
EXAMPLES_A_SET = 360
# Nothing but cohesion teaches a model to read its own earlier output, so it gets more of the threads.
SHARES = {"pronoun": 1, "formality": 1, "ellipsis": 1, "cohesion": 2}

Document = tuple[Pair, ...]


class Contrast(NamedTuple):
    """Documents that end in the same English sentence, each with another German one."""

    documents: list[Document]
    distance: int


def write_corpus(folder: Path) -> None:
    rng = Random(0)
    held_out: set[tuple[str, ...]] = set()
    (folder / SUITES).mkdir(exist_ok=True)
    for name in PHENOMENA:
        contrasts = _contrasts(name, rng)
        held_out.update(_english(document) for contrast in contrasts for document in contrast.documents)
        write_json(folder / SUITES / f"{name}.json", [entry for contrast in contrasts for entry in _entries(contrast)])
    for place, words, size in ((folder, EVERYDAY, 20_000), (folder / OTHER_DOMAIN, FACTORY, 2000)):
        for split in ("dev", "test"):
            documents = list(itertools.islice(_unseen(words, rng, held_out, shortest=3), 100))
            held_out.update(map(_english, documents))
            _write_split(place / split, documents, LANGUAGES)
        _write_split(place / "train", list(itertools.islice(_unseen(words, rng, held_out), size)), LANGUAGES)
    _write_split(folder / MONO / "train", list(itertools.islice(_unseen(EVERYDAY, rng, held_out), 6000)), LANGUAGES[1:])


def _unseen(words: Lexicon, rng: Random, held_out: set[tuple[str, ...]], shortest: int = 1) -> Iterator[Document]:
    while True:
        document = _document(words, rng)
        if len(document) >= shortest and _english(document) not in held_out:
            yield document


def _document(words: Lexicon, rng: Random) -> Document:
    """One or two threads, interleaved with each other and with fillers."""
    length = rng.choices(range(1, MOST_SENTENCES + 1), weights=[1, 2, 4, 9])[0]
    names = list(dict.fromkeys(rng.choices(list(SHARES), list(SHARES.values()), k=rng.choice([1, 1, 2]))))
    if set(names) == {"pronoun", "cohesion"}:  # With two nouns, "it" could be either.
        names.pop()
    threads = [rng.choice(PHENOMENA[name](words, rng)) for name in names]
    # A few threads have no cue, so that the first follow-up decides the later ones.
    cued = [rng.random() < 0.1 for _ in threads]
    sentences = []
    for _ in range(length):
        index = rng.randrange(len(threads))
        if rng.random() < 0.3:
            sentences.append(filler(words, rng))
        else:
            sentences.append((threads[index].follow_up if cued[index] else threads[index].cue)(rng))
            cued[index] = True
    return tuple(sentences)


def _contrasts(name: str, rng: Random) -> list[Contrast]:
    """Makes contrasts in which every candidate is right exactly once, so a system without context scores chance."""
    contrasts: list[Contrast] = []
    while sum(len(contrast.documents) for contrast in contrasts) < EXAMPLES_A_SET:
        distance = 1 + len(contrasts) % (MOST_SENTENCES - 1)
        fillers = [filler(EVERYDAY, rng) for _ in range(MOST_SENTENCES - 2)]
        before, between = fillers[distance - 1 :], fillers[: distance - 1]
        cue_seed, follow_up_seed = rng.random(), rng.random()
        documents = [
            (*before, thread.cue(Random(cue_seed)), *between, thread.follow_up(Random(follow_up_seed)))
            for thread in PHENOMENA[name](EVERYDAY, rng)
        ]
        contrasts.append(Contrast(documents, distance))
    return contrasts


def _entries(contrast: Contrast) -> Iterator[dict[str, object]]:
    for index, document in enumerate(contrast.documents):
        context = [pair.german for pair in document[:-1]]
        yield {
            "src": " _eos ".join(_english(document)),
            "dst": [" _eos ".join([*context, rival[-1].german]) for rival in contrast.documents],
            "true_ind": index,
            "ctx_dist": contrast.distance,
        }


def _english(document: Document) -> tuple[str, ...]:
    return tuple(pair.english for pair in document)


def _write_split(prefix: Path, documents: Sequence[Document], languages: Sequence[str]) -> None:
    prefix.parent.mkdir(exist_ok=True)
    (prefix.parent / NOTICE).write_text("A grammar wrote this text. A score on it is not translation quality.\n")
    rows = [(*pair, f"{prefix.name}-{number}") for number, document in enumerate(documents) for pair in document]
    for suffix, lines in zip((*LANGUAGES, "docids"), zip(*rows, strict=True), strict=True):
        if suffix in (*languages, "docids"):
            prefix.with_suffix(f".{suffix}").write_bytes("".join(f"{line}\n" for line in lines).encode())
