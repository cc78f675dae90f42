"""Evaluation by domain: each test set's distance and failures, and the domains' means."""

import dataclasses
import itertools
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from jaxdocmt.evaluation.domains import oov_rates, share_under_chrf_10
from jaxdocmt.evaluation.hallucination import Checker
from jaxdocmt.experiments import parts
from jaxdocmt.experiments.building import build
from jaxdocmt.experiments.context import RunContext
from jaxdocmt.experiments.steps import evaluation
from jaxdocmt.experiments.steps.assembly import TrainedSystem, identity_of
from jaxdocmt.experiments.steps.datasets import Dataset
from jaxdocmt.experiments.steps.tuning import best_weights
from jaxdocmt.models.pretrained.family import Direction
from jaxdocmt.systems.noisy_channel import NoisyChannel
from jaxdocmt.text.documents import Row, in_blocks

AVERAGED = ("bleu", "chrf", "oov", "flagged", "detached", "repeating", "chrf_under_10", "oracle_gain")
_JUDGE = "the run's judge"


class Judge(NamedTuple):
    """The model that flags translations. One judges all systems of a run, so that their shares can be compared."""

    name: str
    checker: Checker
    content: Any  # What a step's name depends on.


def measure_domains(
    run: RunContext, part: parts.System, built: TrainedSystem, tests: dict[str, Any], judge: Judge
) -> dict[str, Any]:
    """Adds OOV and failure rates to each set in `tests`. Returns the unweighted means in and out of domain."""
    for (name, dataset), oov in zip(run.data.test.items(), _oov(run, part), strict=True):
        tests[name] |= {"oov": oov, **_failures(run, built, name, dataset, judge)}
        if name in run.data.other_domains and isinstance(built.system, NoisyChannel):
            oracle = best_weights(run, built, name, [dataset])
            tests[name] |= {"oracle_weights": oracle["weights"], "oracle_gain": oracle["gain"]}
    groups = {
        "in_domain": [x for x in tests if x not in run.data.other_domains],
        "out_of_domain": [*run.data.other_domains],
    }
    return {"judge": judge.name} | {
        group: {"sets": names}
        | {key: statistics.mean(tests[name][key] for name in names) for key in AVERAGED if key in tests[names[0]]}
        for group, names in groups.items()
        if names
    }


def judge_of(run: RunContext, plan: dict[str, parts.System]) -> Judge:
    return run.once(_JUDGE, lambda: _choose_judge(run, plan))


def share_judge(first: RunContext, other: RunContext, plan: dict[str, parts.System]) -> None:
    """Gives a run with another seed the judge of the first, so that only the judged systems differ."""
    if other is not first and first.data.by_domain and first.data.test:
        other.once(_JUDGE, lambda: judge_of(first, plan))


def _choose_judge(run: RunContext, plan: dict[str, parts.System]) -> Judge:
    """Returns `data.judge`, or else the first system that also translates backwards, or else the first neural one."""
    if judge := named_judge(run):
        return judge

    def only_forward(label: str) -> bool:
        part = plan[label]
        return not (part.both_ways if isinstance(part, parts.Model) else isinstance(part, parts.NoisyChannel))

    for label in sorted(plan, key=only_forward):
        if any(model.translates for model in parts.models_in(plan[label])):
            built = build(run, plan[label], label)
            return Judge(label, Checker.of(built.system), built.content)
    return Judge("", Checker(None), None)


def named_judge(run: RunContext) -> Judge | None:
    """Returns the model that `data.judge` names, if it names one."""
    data = run.setup.data

    def load() -> Judge:
        checker = Checker.load(
            data.judge, Direction(data.source_lang, data.target_lang), run.setup.runtime.dtype or None
        )
        model = checker.model
        return Judge(data.judge, checker, model and [identity_of(model), model.settings])

    return run.once("judge", load) if data.judge else None


def _oov(run: RunContext, part: parts.System) -> list[float]:
    """Returns, for each test set, the percentage of source words that the system's training text lacks."""
    corpus = getattr(next(parts.models_in(part), part), "corpus", parts.parallel())
    training, tests = run.parallel(corpus), list(run.data.test.values())

    def sources(dataset: Dataset) -> Iterator[str]:
        return (row.texts[0] for row in dataset.split.pairs())

    def make(folder: Path) -> list[float]:
        return oov_rates(itertools.chain(*map(sources, training)), [*map(sources, tests)])

    return list(run.store.step("oov", {"data": [[x.content for x in own] for own in (training, tests)]}, make).result)


def _failures(run: RunContext, built: TrainedSystem, name: str, dataset: Dataset, judge: Judge) -> dict[str, float]:
    translation = evaluation.translate_set(run, built, name, dataset)

    def make(folder: Path) -> dict[str, float]:
        lines = list(zip(dataset.split.pairs(), evaluation.read_translation(translation), strict=True))
        rows = (Row((row.texts[0], text), opens_document=True) for row, text in lines)
        checker = dataclasses.replace(judge.checker, word_by_word=False)  # A study counts failures of whole sentences.
        flags = [finding.flags for finding in checker.check_lines(in_blocks(rows))]
        return {
            "repeating": 100 * statistics.fmean("repetition" in own for own in flags),
            "chrf_under_10": share_under_chrf_10((text, row.texts[1]) for row, text in lines),
            "flagged": 100 * statistics.fmean(map(bool, flags)),
            **({"detached": 100 * statistics.fmean("detached" in own for own in flags)} if judge.checker.model else {}),
        }

    return dict(run.store.step("failures", {"translation": translation, "judge": judge.content}, make).result)
