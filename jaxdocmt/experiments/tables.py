"""Systems' results side by side, as in the papers' tables."""

import statistics
from collections.abc import Iterator
from typing import Any

from jaxdocmt.evaluation.significance import SIGNIFICANT
from jaxdocmt.formats.tables import figure

_TITLES = {"bleu": "BLEU", "chunk_bleu": "BLEU-4s", "chrf": "chrF", "perplexity": "perplexity", "cxmi": "CXMI"}
_TITLES |= {"comet": "COMET"}
_STEPS, _SEEDS = "total steps", "seeds"

Results = dict[str, Any]


def by_row(systems: dict[str, Results]) -> dict[str, Results]:
    """Returns the results that a table shows: one entry for all the seeds of a system, with their means."""
    return {name: x | x.get("over_seeds", {}) for name, x in systems.items() if "repeat_of" not in x}


def score_table(systems: dict[str, Results], metric: str, intervals: bool = False) -> list[list[str]]:
    """Returns a heading, a row for each system and one for chance. A star marks a difference from the baseline."""
    rows = {name: dict(_cells(results, metric, intervals)) for name, results in systems.items()}
    for name, cells in rows.items():
        if any(cells.values()) and "seeds" in systems[name]:
            cells[_SEEDS] = str(len(systems[name]["seeds"]))
        if any(cells.values()) and (steps := systems[name].get("total_steps")):
            cells[_STEPS] = f"{steps:,}"
    suites = {name: scores for results in systems.values() for name, scores in results["contrastive"].items()}
    if chances := {name: f"{x['chance']:.1f}" for name, x in suites.items() if x["chance"] is not None}:
        rows = {**rows, "(chance)": chances}
    return _table(rows)


def star_note(table: list[list[str]], baseline: str) -> str:
    """Returns what the stars and deviations of a score table mean, or nothing if it has none."""
    starred = [name for name, *cells in table[1:] if any("*" in cell for cell in cells)]
    steps = {row[0]: row[-1] for row in table[1:] if table[0][-1] == _STEPS and row[-1]}
    note = f"* differs from {baseline}, p < {SIGNIFICANT} (paired bootstrap; McNemar's test for accuracy)."
    if _SEEDS in table[0]:
        note = f"* differs from {baseline}, p < {SIGNIFICANT} (t-test over seeds and resampled test sets)."
        if any(row[0] in starred and not row[table[0].index(_SEEDS)] for row in table[1:]):
            note += " Where no seeds are given, a star counts only the test set."
    if baseline in steps and any(steps.get(name, steps[baseline]) != steps[baseline] for name in starred):
        note += " Where the total steps differ, a star may be due to them."
    spread = "± is the standard deviation over seeds." * any("±" in cell for row in table[1:] for cell in row)
    return f"{spread} {note * bool(starred)}".strip()


def failure_table(systems: dict[str, Results]) -> list[list[str]]:
    """Returns each system's percentages of failed translations, in and out of domain."""
    titles = {"flagged": "flagged", "detached": "detached", "repeating": "repeating", "chrf_under_10": "chrF<10"}
    return _table(
        {
            name: {
                f"{title} {side}": _figure(results["domains"].get(group, {}).get(key), [])
                for key, title in titles.items()
                for group, side in (("in_domain", "in"), ("out_of_domain", "out"))
            }
            for name, results in systems.items()
            if "domains" in results
        }
    )


def weight_table(systems: dict[str, Results]) -> list[list[str]]:
    """Returns each reranker's weights from dev and, beneath, those that are best on each out-of-domain test set."""
    rows = {}
    for name, results in systems.items():
        oracles = {f"  oracle on {test}": x for test, x in results["test"].items() if "oracle_weights" in x}
        if oracles:
            rows[name] = _weights(results["weights"])
        for title, scores in oracles.items():
            rows[f"{name}\n{title}"] = _weights(scores["oracle_weights"]) | {
                "BLEU gain": _figure(scores["oracle_gain"], [])
            }
    return [[title.rpartition("\n")[2], *cells] for title, *cells in _table(rows)]


def _weights(weights: list[float]) -> dict[str, str]:
    return {title: f"{weight:.2f}" for title, weight in zip(("direct", "channel", "LM"), weights, strict=False)}


def _table(rows: dict[str, dict[str, str]]) -> list[list[str]]:
    titles = dict.fromkeys(title for row in sorted(rows.values(), key=len, reverse=True) for title in row)
    columns = [
        title
        for title in sorted(titles, key=lambda x: (x == _STEPS, x == _SEEDS))
        if any(row.get(title) for row in rows.values())
    ]
    return [["", *columns], *([name, *(row.get(title, "") for title in columns)] for name, row in rows.items())]


def _cells(results: Results, metric: str, intervals: bool) -> Iterator[tuple[str, str]]:
    def cell(scores: Results, key: str, tests: list[Any], ends: list[float] | None) -> str:
        # A user's metric may run from 0 to 1.
        places = 3 if key == "cxmi" or (key in further and key != "comet" and abs(scores.get(key, 0)) < 10) else 1
        text = _figure(scores.get(key), tests, places)
        if key in scores.get("deviations", ()):
            return f"{text.rstrip('*')}±{scores['deviations'][key]:.{places}f}{'*' * text.endswith('*')}"
        return text + (f" ({ends[0]:.{places}f}–{ends[1]:.{places}f})" if intervals and ends else "")

    further = results.get("further_metrics", ())
    for name, scores in results["test"].items():
        for key in (metric, "chrf", *further, "perplexity", "cxmi"):
            tests = [test.get(key) for test in scores.get("against", {}).values()]
            yield f"{name} {_TITLES.get(key, key)}", cell(scores, key, tests, scores.get("intervals", {}).get(key))
    if len((others := results.get("domains", {}).get("out_of_domain", {})).get("sets", ())) > 1:
        yield from ((f"out-of-domain {_TITLES[key]}", _figure(others[key], [])) for key in ("bleu", "chrf"))
    suites = results["contrastive"]
    yield "average", _figure(statistics.mean(x["accuracy"] for x in suites.values()), []) if len(suites) > 1 else ""
    for name, scores in suites.items():
        yield name, cell(scores, "accuracy", [*scores.get("against", {}).values()], scores["interval"])
        if len(suites) == 1:
            yield from ((pronoun, _figure(x["accuracy"], [])) for pronoun, x in scores.get("by_pronoun", {}).items())


def _figure(value: float | None, tests: list[Any], places: int = 1) -> str:
    return figure(value, places, any(test and test["p_value"] < SIGNIFICANT for test in tests))
