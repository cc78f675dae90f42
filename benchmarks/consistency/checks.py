"""Measures how many references `check` flags after a program has put one error into each, and how many untouched ones.

python -m benchmarks.consistency.checks DATA_FOLDER [--lines=N] [--set=wmt-news-en-de/newstest2016] [--model=M]
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import jaxdocmt
from jaxdocmt.files.lines import read_lines
from jaxdocmt.metrics.reasons import Kind
from jaxdocmt.runtime.process import prepare_process

Pair = tuple[str, str]
Change = Callable[[Pair, random.Random], str | None]  # Returns the reference with an error, if it can take one.

UNTOUCHED_FOR_EACH_CHANGED = 5
_AUXILIARY = r"\b(?:ist|sind|war|waren|hat|haben|hatte|wird|werden|wurde|wurden|kann|können|soll|muss)\b(?= )"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--lines", type=int, default=500, help="untouched pairs; each error gets a fifth as many")
    parser.add_argument("--set", default="wmt-news-en-de/newstest2018")
    parser.add_argument("--model", default="google-t5/t5-small")
    options = parser.parse_args()
    prepare_process()
    checker = jaxdocmt.load_checker(options.model, source_lang="en", target_lang="de")
    for kind, pairs in samples(options.data / options.set, options.lines).items():
        (findings,) = checker.check([[source for source, _ in pairs]], [[target for _, target in pairs]])
        labels = Counter(reason.label for finding in findings for reason in finding.reasons)
        flagged = 100 * sum(bool(finding.flags) for finding in findings) / len(pairs)
        reasons = ", ".join(f"{label} {100 * count / len(pairs):.1f}" for label, count in labels.most_common())
        print(f"{kind.name.lower() if kind else 'untouched'}: {flagged:.1f}% of {len(pairs)} flagged ({reasons})")


def samples(prefix: Path, count: int) -> dict[Kind | None, list[Pair]]:
    """Returns seeded samples of a set's pairs: untouched, and with each kind of error."""
    pairs = [*zip(*(read_lines(Path(f"{prefix}.{x}.gz")) for x in ("en", "de")), strict=True)]
    random.Random(0).shuffle(pairs)
    names = sorted({name for pair in pairs for name in _names(pair)})
    changes: dict[Kind, Change] = {
        Kind.NUMBER: _with_another_number,
        Kind.NAME: lambda pair, rng: _with_another_name(pair, names, rng),
        Kind.NEGATION: _with_the_opposite,
        Kind.OMISSION: _without_a_clause,
    }
    found: dict[Kind | None, list[Pair]] = {None: pairs[:count]}
    for kind, change in changes.items():
        rng = random.Random(kind.name)
        changed = [(pair[0], target) for pair in pairs if (target := change(pair, rng)) and target != pair[1]]
        found[kind] = changed[: count // UNTOUCHED_FOR_EACH_CHANGED]
    return found


def _with_another_number(pair: Pair, rng: random.Random) -> str | None:
    """One digit becomes another."""
    if not (digits := [*re.finditer(r"\d", pair[1])]):
        return None
    digit = rng.choice(digits)
    return pair[1][: digit.start()] + rng.choice("123456789".replace(digit[0], "")) + pair[1][digit.end() :]


def _names(pair: Pair) -> list[str]:
    """Returns the words that have a capital inside the source, and that the reference has too."""
    return [x for x in re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b", pair[0]) if re.search(rf"\b{x}\b", pair[1])]


def _with_another_name(pair: Pair, names: Sequence[str], rng: random.Random) -> str | None:
    own = _names(pair)
    return re.sub(rf"\b{rng.choice(own)}\b", rng.choice(names), pair[1], count=1) if own else None


def _with_the_opposite(pair: Pair, rng: random.Random) -> str | None:
    """A negation is taken out, or put after an auxiliary verb. Most sentences have none, so few of those are used."""
    affirmed, count = re.subn(r" nicht\b| nie\b|\bk(?=eine?[mnrs]?\b)", "", pair[1], count=1)
    if count or rng.random() > 0.3:
        return affirmed
    return re.sub(_AUXILIARY, r"\g<0> nicht", pair[1], count=1)


def _without_a_clause(pair: Pair, rng: random.Random) -> str | None:
    """Four words or more go, from a comma to the next or to the sentence's end."""
    clauses = [x for x in re.finditer(r", [^,]+?(?=, |[.!?]\W*$)", pair[1]) if len(x[0].split()) > 4]
    if not clauses:
        return None
    clause = rng.choice(clauses)
    return pair[1][: clause.start()] + pair[1][clause.end() :]


if __name__ == "__main__":
    main()
