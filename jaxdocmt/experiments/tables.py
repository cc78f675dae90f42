"""Systems' results side by side, as in the document-level paper's Tables 2 and 4."""

import statistics
from collections.abc import Iterator
from typing import Any

SIGNIFICANT = 0.05
_TITLES = {"bleu": "BLEU", "chunk_bleu": "BLEU-4s", "chrf": "chrF", "perplexity": "perplexity", "cxmi": "CXMI"}

Results = dict[str, Any]


def score_table(systems: dict[str, Results], metric: str) -> list[list[str]]:
    """A heading, a row a system, and chance. A star marks a significant difference from the first system."""
    rows = {name: dict(_cells(results, metric)) for name, results in systems.items()}
    suites = next(iter(systems.values()))["contrastive"]
    if chances := {name: f"{x['chance']:.1f}" for name, x in suites.items() if x["chance"] is not None}:
        rows = {**rows, "(chance)": chances}
    columns = [title for title in next(iter(rows.values())) if any(row.get(title) for row in rows.values())]
    return [["", *columns], *([name, *(row.get(title, "") for title in columns)] for name, row in rows.items())]


def _cells(results: Results, metric: str) -> Iterator[tuple[str, str]]:
    for name, scores in results["test"].items():
        for key in (metric, "chrf", "perplexity", "cxmi"):
            tests = [test.get(key) for test in scores.get("against", {}).values()]
            yield f"{name} {_TITLES[key]}", _figure(scores.get(key), tests, 3 if key == "cxmi" else 1)
    suites = results["contrastive"]
    yield "average", _figure(statistics.mean(x["accuracy"] for x in suites.values()), []) if len(suites) > 1 else ""
    for name, scores in suites.items():
        yield name, _figure(scores["accuracy"], [*scores.get("against", {}).values()])
        if len(suites) == 1:
            yield from ((pronoun, _figure(x["accuracy"], [])) for pronoun, x in scores.get("by_pronoun", {}).items())


def _figure(value: float | None, tests: list[Any], places: int = 1) -> str:
    significant = any(test and test["p_value"] < SIGNIFICANT for test in tests)
    return "" if value is None else f"{value:.{places}f}{'*' * significant}"
