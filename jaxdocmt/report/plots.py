"""The report's plots. Each is left out where its results are missing."""

import base64
import io
import itertools
import math
import statistics
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxdocmt.evaluation.human.analysis import Analysis
from jaxdocmt.evaluation.human.ratings import gather
from jaxdocmt.report.sections import Section

# Text stays text: a $ in a name opens no formula, and the browser's fonts draw it.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_MARKERS = "osD^vP*X<>ph"
_PIXELS_AN_INCH = 96


class Picture(NamedTuple):
    description: str
    url: str  # That holds the picture.
    width: int  # In CSS pixels.


class Plot(NamedTuple):
    title: str
    note: str
    pictures: list[Picture]  # Each is a file of its own, so that a narrow screen can put one under another.


class CurveScale(NamedTuple):
    """The ranges that all of a report's learning curves are drawn in."""

    last_step: float
    highest_loss: float


_Drawing = tuple[str, str, dict[str, Figure]]  # A title, a note, and figures by their descriptions.


def curve_scale(sections: Iterable[Section]) -> CurveScale:
    points = [x for section in sections for model in _models(section).values() for x in model["train"] + model["dev"]]
    losses = [loss for _, loss in points if math.isfinite(loss)]
    return CurveScale(max((step for step, _ in points), default=1), max(losses, default=1))


def of_section(section: Section, scale: CurveScale) -> list[Plot]:
    return _drawn(itertools.chain(_consistency(section), _domains(section), _curves(section, scale)))


def of_ratings(analysis: Analysis) -> list[Plot]:
    return _drawn(_adequacy(analysis)) if analysis.protocol == "adequacy" else []


def _drawn(drawings: Iterable[_Drawing]) -> list[Plot]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return [Plot(title, note, [*itertools.starmap(_picture, own.items())]) for title, note, own in drawings]


def _picture(description: str, figure: Figure) -> Picture:
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    url = f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
    return Picture(description, url, round(figure.get_figwidth() * _PIXELS_AN_INCH))


def _single(title: str, note: str, figure: Figure) -> _Drawing:
    return title, note, {title: figure}


def _consistency(section: Section) -> Iterator[_Drawing]:
    test = next(iter(section.systems[section.baseline]["test"]), "") if section.baseline in section.systems else ""
    points = {
        name: (results["test"][test], statistics.mean(x["accuracy"] for x in results["contrastive"].values()))
        for name, results in section.systems.items()
        if results["contrastive"] and section.metric in results["test"].get(test, ())
    }
    if points:
        figure = Figure((4.2, 3.2))
        axes = figure.subplots(subplot_kw={"xlabel": f"BLEU on {test}", "ylabel": "mean contrastive accuracy"})
        for index, (scores, accuracy) in enumerate(points.values()):
            axes.plot(scores["intervals"][section.metric], [accuracy] * 2, color=_colour(index), alpha=0.4)
            axes.plot(scores[section.metric], accuracy, **_mark(index, index))
        _legend(figure, [(name, _mark(index, index)) for index, name in enumerate(points)])
        yield _single("Consistency against BLEU", "The lines are BLEU's 95% intervals.", figure)


def _domains(section: Section) -> Iterator[_Drawing]:
    tests = {name: results["test"] for name, results in section.systems.items()}
    domains = [name for name, scores in tests.get(section.baseline, {}).items() if "bleu" in scores]
    tests = {name: own for name, own in tests.items() if all("bleu" in own.get(domain, ()) for domain in domains)}
    if len(domains) > 1:
        scores_SD = np.array([[own[domain]["bleu"] for domain in domains] for own in tests.values()])
        gains_SD = scores_SD - scores_SD[[*tests].index(section.baseline)]
        figure, most = Figure((2.6 + 1.3 * len(domains), 0.9 + 0.26 * len(tests))), 1.6 * max(1, abs(gains_SD).max())
        axes = figure.subplots()
        axes.pcolormesh(gains_SD, cmap="RdBu", vmin=-most, vmax=most, edgecolors="white")
        axes.set_xticks(np.arange(len(domains)) + 0.5, [textwrap.fill(domain, 16) for domain in domains])
        axes.set_yticks(np.arange(len(tests)) + 0.5, [*tests])
        axes.set(frame_on=False, ylim=(len(tests), 0))
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        for (row, column), score in np.ndenumerate(scores_SD):
            axes.text(column + 0.5, row + 0.5, f"{score:.1f}", ha="center", va="center")
        yield _single("BLEU by system and domain", f"Blue is above {section.baseline}, and red below.", figure)


def _models(section: Section) -> dict[str, Any]:
    """Returns the record of each model that has a learning curve, by a title. Systems share models: each comes once."""
    models: dict[str, tuple[str, Any]] = {}
    for name, results in sorted(section.systems.items(), key=lambda item: len(item[1]["training"])):
        for model in (model for model in results["training"] if model.get("train") or model.get("dev")):
            models.setdefault(repr((model["train"], model["dev"])), (f"{name} {model['part']}".strip(), model))
    return {
        title + f" ({number})" * (len(own) > 1): model
        for title, own in gather(models.values(), lambda titled: titled[0]).items()
        for number, (_, model) in enumerate(own, start=1)
    }


def _curves(section: Section, scale: CurveScale) -> Iterator[_Drawing]:
    figures = {}
    for title, model in _models(section).items():
        # Fixed margins, so that the axes of all the pictures have one size.
        figure = figures[f"Learning curve of {title}"] = Figure((2.7, 2.3))
        figure.set_layout_engine("none")
        axes = figure.add_axes((0.2, 0.19, 0.73, 0.66), xlabel="training step", ylabel="loss (nats per subword)")
        axes.set_title(textwrap.fill(title, 28), fontsize=9, pad=3)
        axes.plot(*np.reshape(model["train"], (-1, 2)).T, color="#9aa3b5")
        axes.plot(*np.reshape(model["dev"], (-1, 2)).T, ".-", color=_colour(0))
        axes.set(xlim=(0, 1.04 * scale.last_step), ylim=(0, 1.08 * scale.highest_loss))
        axes.locator_params(nbins=4)
        axes.grid(alpha=0.25)
    if figures:
        note = "All have the same axes. Blue is dev, and grey is training, which has label smoothing and dropout."
        yield "Learning curves", f"{note} A model that went on from another counts only its own steps here.", figures


def _adequacy(analysis: Analysis) -> Iterator[_Drawing]:
    systems, figure = [*dict.fromkeys(itertools.chain(*analysis.groups.values()))], Figure((4.2, 3.6))
    axes = figure.subplots(subplot_kw={"xlabel": "fluency", "ylabel": "adequacy", "xlim": (-4, 104), "ylim": (-4, 104)})
    for shape, own in enumerate(analysis.groups.values()):
        for name, scores in own.items():
            axes.plot([scores["fluency"]], [scores["adequacy"]], **_mark(systems.index(name), shape))
    entries = [(name, _mark(index, 0)) for index, name in enumerate(systems)]
    _legend(figure, entries + [(name, _mark(0, x) | {"color": "grey"}) for x, name in enumerate(analysis.groups)])
    yield _single("Adequacy against fluency", "Hallucinations pull a system to the lower right.", figure)


def _colour(index: int) -> str:
    return f"C{index % 10}"


def _mark(colour: int, shape: int) -> dict[str, Any]:
    return {"color": _colour(colour), "marker": _MARKERS[shape % len(_MARKERS)], "linestyle": "", "alpha": 0.85}


def _legend(figure: Figure, entries: list[tuple[str, dict[str, Any]]]) -> None:
    """Puts the legend under the plot, which keeps the picture narrow enough for a phone, and makes room for it."""
    names = [textwrap.fill(name, 50) for name, _ in entries]
    columns = 2 if max(map(len, names)) <= 26 else 1
    figure.set_figheight(figure.get_figheight() + 0.2 * math.ceil(len(names) / columns))
    figure.legend(
        [Line2D([], [], **mark) for _, mark in entries],
        names,
        loc="outside lower center",
        ncols=columns,
        columnspacing=0.5,
        handletextpad=0.2,
    )
