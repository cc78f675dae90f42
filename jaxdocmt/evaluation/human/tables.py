"""Results as the papers' tables: the document paper's Tables 3 and 5, and the robustness paper's Table 4."""

from collections.abc import Iterator
from typing import Any

from jaxdocmt.evaluation.human.adequacy import MEASURES
from jaxdocmt.evaluation.human.analysis import Analysis
from jaxdocmt.evaluation.significance import SIGNIFICANT
from jaxdocmt.formats.tables import Table, figure


def tables_of(analysis: Analysis) -> Iterator[Table]:
    """Yields a table for each group. Its note says so if the figures are not final, since tables get passed on."""
    for group, systems in analysis.groups.items():
        if not systems:
            continue
        if analysis.protocol == "direct":
            table = _direct(group, systems, analysis.baseline)
        else:
            table = (_preference if analysis.protocol == "preference" else _adequacy)(group, systems)
        yield table._replace(note=f"{analysis.caveat()} {table.note}".strip())


def _direct(group: str, systems: dict[str, Any], baseline: str | None) -> Table:
    rows = [
        [
            name,
            figure(x["z"], 3, x["beats_baseline"]),
            figure(x["standard_error"], 3),
            figure(x["raw"]),
            str(x["rank"]),
            "–".join(map(str, dict.fromkeys(x["cluster"]))),
            *(f"{x[key]:,}" for key in ("items", "disputed")),
        ]
        for name, x in systems.items()
    ]
    starred = any(x["beats_baseline"] for x in systems.values())
    note = f"* beats {baseline}, p < {SIGNIFICANT} (rank-sum test). " * starred
    heading = ["system", "z", "std. error", "score", "rank", "cluster", "items", "disputed"]
    return Table(group, [heading, *rows], note + _agreement({"": next(iter(systems.values()))["agreement"]}))


def _preference(group: str, systems: dict[str, Any]) -> Table:
    rows = [
        [
            f"{name} against {other}",
            figure(x["better"], 1, x["p_value"] < SIGNIFICANT),
            *(figure(x[key]) for key in ("equal", "worse", "undecided")),
            figure(x["p_value"], 3),
            f"{x['items']:,}",
            figure(x["agreement"], 2),
        ]
        for name, own in systems.items()
        for other, x in own["against"].items()
        if (x["better"], other) > (x["worse"], name)
    ]
    note = f"Percent of items, by majority. * p < {SIGNIFICANT} (sign test). Agreement is Krippendorff's α."
    return Table(group, [["pair", "better", "equal", "worse", "no majority", "p", "items", "agreement"], *rows], note)


def _adequacy(group: str, systems: dict[str, Any]) -> Table:
    rows = [[name, *(figure(x[key]) for key in MEASURES), f"{x['items']:,}"] for name, x in systems.items()]
    alphas = {f" for {name}": alpha for name, alpha in next(iter(systems.values()))["agreement"].items()}
    return Table(group, [["system", "adequacy", "fluency", "hallucinated %", "items"], *rows], _agreement(alphas))


def _agreement(alphas: dict[str, float | None]) -> str:
    known = [f"{alpha:.2f}{name}" for name, alpha in alphas.items() if alpha is not None]
    return f"Agreement (Krippendorff's α): {', '.join(known)}." if known else ""
